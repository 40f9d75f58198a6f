"""Training and previews, in another process and on a copy of the store.

Either would hold up a server: fastText keeps the GIL for seconds, and a preview is a whole rematch.
"""

import asyncio
import sys
from pathlib import Path

import msgspec

from stream_er import training
from stream_er.errors import ModelError, StreamErError
from stream_er.matching import Model
from stream_er.queries.previews import EntityChanges, preview_on_copy
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.storage.copies import PREVIEW_COPY, TRAINING_COPY, make_copy, remove_copy

_COMMANDS = {TRAINING_COPY: "train", PREVIEW_COPY: "model preview"}


class _Trained(msgspec.Struct):
    bundle: bytes
    promoted: bool
    reason: str
    is_candidate: bool


async def train(store: Store, settings: Settings) -> training.Proposal:
    told = msgspec.msgpack.decode(await _run(store, settings, TRAINING_COPY), type=_Trained)
    model = Model.from_bytes(told.bundle)
    return training.Proposal(model, told.promoted, told.reason, told.is_candidate)


async def preview(store: Store, settings: Settings) -> EntityChanges:
    return msgspec.msgpack.decode(await _run(store, settings, PREVIEW_COPY), type=EntityChanges)


async def _run(store: Store, settings: Settings, name: str) -> bytes:
    try:
        directory = await asyncio.to_thread(make_copy, store, name)
        # -P keeps modules in the working directory from being imported.
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__, directory),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.DEVNULL,  # a traceback may quote a record
        )
        try:
            await child.communicate(msgspec.msgpack.encode(settings))
        finally:
            if child.returncode is None:
                child.kill()
                await child.wait()
        if status := child.returncode:
            raise ModelError(f"it ended with status {status}; try `stream-er {_COMMANDS[name]}`")
        if (directory / "error").exists():
            raise ModelError((directory / "error").read_text("utf-8"))
        return (directory / "outcome").read_bytes()
    finally:
        remove_copy(store, name)


def _outcome(copy: Store, settings: Settings) -> _Trained | EntityChanges:
    if copy.directory.name == PREVIEW_COPY:
        return preview_on_copy(copy, settings)
    made = training.retrain(copy, settings)
    return _Trained(made.model.to_bytes(), made.promoted, made.reason, made.is_candidate)


def _main(directory: Path) -> None:
    settings = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Settings)
    try:
        with Store(directory, create=False) as copy:
            outcome = _outcome(copy, settings)
        (directory / "outcome").write_bytes(msgspec.msgpack.encode(outcome))
    except StreamErError as error:
        (directory / "error").write_text(str(error), "utf-8")


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
