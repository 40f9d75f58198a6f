"""The process that writes a server's search index: `python -m stream_er.search.writer FOLDER`.

It reads updates from its input until that ends. It prints a line for each commit, or for a failure.
"""

import os
import sys
from pathlib import Path

import msgspec

from stream_er.search.index import SearchIndex, SearchIndexError
from stream_er.search.updates import IndexUpdate

COMMITTED = b"committed\n"
_LENGTH_BYTES = 8


def frame(update: IndexUpdate) -> bytes:
    body = msgspec.msgpack.encode(update)
    return len(body).to_bytes(_LENGTH_BYTES) + body


def _main(folder: Path) -> None:
    source, replies = sys.stdin.buffer, sys.stdout.buffer
    try:
        with SearchIndex(folder).writing() as apply:
            while length := source.read(_LENGTH_BYTES):
                update = msgspec.msgpack.decode(
                    source.read(int.from_bytes(length)), type=IndexUpdate
                )
                apply(update)
                if update.bookmark:
                    replies.write(COMMITTED)
                    replies.flush()
            os._exit(0)  # a new server may want the index, so a merge is not waited for
    except SearchIndexError as error:
        replies.write(f"{error}\n".encode(errors="replace"))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
