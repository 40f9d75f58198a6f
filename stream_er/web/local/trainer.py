"""Training in another process, on a copy of the store: fastText holds the GIL for seconds."""

import asyncio
import shutil
import sys
from itertools import islice
from pathlib import Path

import msgspec

from stream_er import training
from stream_er.errors import ModelError, StreamErError
from stream_er.matching import Model
from stream_er.settings import Settings
from stream_er.storage import Store

_COPY = "training-copy"
_COPY_BATCH = 5000


class _Outcome(msgspec.Struct):
    reason: str
    bundle: bytes | None = None  # none if training failed
    promoted: bool = False


async def train(store: Store, settings: Settings) -> training.Proposal:
    directory = store.directory / _COPY
    try:
        await asyncio.to_thread(_copy, store, directory)
        pipe = asyncio.subprocess.PIPE
        # -P keeps modules in the working directory from being imported.
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__, directory),
            stdin=pipe,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.DEVNULL,  # a traceback may quote a record
        )
        try:
            await child.communicate(msgspec.msgpack.encode(settings))
        finally:
            if child.returncode is None:
                child.kill()
                await child.wait()
        if child.returncode:
            raise ModelError(f"it ended with status {child.returncode}; try `stream-er train`")
        outcome = msgspec.msgpack.decode((directory / "outcome").read_bytes(), type=_Outcome)
        if outcome.bundle is None:
            raise ModelError(outcome.reason)
        return training.Proposal(Model.from_bytes(outcome.bundle), outcome.promoted, outcome.reason)
    finally:
        remove_copy(store)


def remove_copy(store: Store) -> None:
    shutil.rmtree(store.directory / _COPY, ignore_errors=True)


def _copy(store: Store, directory: Path) -> None:
    """One scan sees the store as it was at one commit, whatever is written meanwhile."""
    items = store.scan(b"")
    with Store(directory) as copy:
        while batch := dict(islice(items, _COPY_BATCH)):
            copy.staged.update(batch)
            copy.commit()


def _main(directory: Path) -> None:
    settings = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Settings)
    try:
        with Store(directory, create=False) as store:
            proposal = training.retrain(store, settings)
        outcome = _Outcome(proposal.reason, proposal.model.to_bytes(), proposal.promoted)
    except StreamErError as error:
        outcome = _Outcome(str(error))
    (directory / "outcome").write_bytes(msgspec.msgpack.encode(outcome))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
