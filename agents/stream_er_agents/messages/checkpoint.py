"""The service's own item in the store and the changelog, written by every transaction."""

from typing import Self

import msgspec

from stream_er.storage.store import STORE_FORMAT, Store, refuse_newer
from stream_er_agents.errors import ServiceError
from stream_er_agents.messages.wire import VERSION, decode_versioned

CHECKPOINT_KEY = b"\x01checkpoint"


class Summary(msgspec.Struct):
    """The store at a glance, so that `status` need not copy it."""

    records: int
    model: str
    rematch_waiting: int
    committed_at: float


class ConsoleAddress(msgspec.Struct):
    """Where the resolver's worker serves HTTP."""

    worker: str
    url: str
    signature: str  # shows that it comes from a holder of the token


class Seed(msgspec.Struct):
    """How far `stream-er seed` has come."""

    digest: str  # of the store that it copies
    parts: int = 0
    is_done: bool = False


class Checkpoint(msgspec.Struct):
    """How far the state has got in each topic. A restart goes on from here."""

    version: int = VERSION
    store_format: int = STORE_FORMAT
    # The next offset to apply, by stream: the log and every input partition.
    positions: dict[str, int] = {}
    summary: Summary | None = None
    term: int = 0  # of the resolver that wrote this
    log_term: int = 0  # the highest in the log so far
    console: ConsoleAddress | None = None
    seed: Seed | None = None
    # The rules came with the seed, so a worker whose settings have none leaves them in force.
    keeps_rules: bool = False

    @classmethod
    def load(cls, store: Store) -> Self:
        saved = store.get(CHECKPOINT_KEY)
        return cls() if saved is None else cls.decode(saved)

    @classmethod
    def decode(cls, saved: bytes) -> Self:
        checkpoint = decode_versioned(saved, cls, "the changelog")
        refuse_newer(checkpoint.store_format, "the store in the changelog")
        return checkpoint

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    def stage(self, store: Store) -> None:
        store.staged[CHECKPOINT_KEY] = self.encode()

    def refuse_half_seeded(self) -> None:
        if self.seed and not self.seed.is_done:
            raise ServiceError("`stream-er seed` has not finished: wait for it, or run it again")
