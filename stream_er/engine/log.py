"""Log entries: the only things that change a store.

The same entries in the same order give the same events, however they are cut into batches.
So an entry carries its own time, and the engine never reads a clock.
"""

import msgspec

from stream_er.records import Judgement, Record, RecordKey, Rules
from stream_er.records.record import PackedRecord


class _Entry(msgspec.Struct, frozen=True, kw_only=True, tag=str.lower, omit_defaults=True):
    # The stream that this came from, and its offset there. The engine drops an entry whose
    # offset is not past the last one that it applied from that stream.
    origin: tuple[str, int] | None = None


class Put(_Entry, frozen=True):
    """Add a record, or replace the one with its key. An unchanged record does nothing."""

    record: Record
    at: float = 0.0  # seconds since the epoch, for retention and "newest" golden values


class Load(_Entry, frozen=True):
    """Store a record as `Put` does, but leave its matching to later `Rematch` steps.

    A file is loaded whole first, so that the model can adapt to it before it is matched.
    """

    record: PackedRecord
    at: float = 0.0


class Delete(_Entry, frozen=True):
    """Remove a record with its pairs and judgements. An unknown key does nothing."""

    key: RecordKey


class Judge(_Entry, frozen=True):
    judgement: Judgement


class Switch(_Entry, frozen=True):
    """Start a rematch under another model or other rules; `None` keeps what there is.

    The old ones serve until `Rematch` steps have covered every record.
    """

    bundle: bytes | None = None
    rules: Rules | None = None
    pin: bool | None = None  # a pinned store takes another model only from an entry that says this
    # Does nothing unless the next model is unusable, since a better one may be earlier in the log.
    is_fallback: bool = False
    # Columns for the store to remember as `input.drop`. Whoever reads records takes them out.
    dropped: frozenset[str] | None = None


class Propose(_Entry, frozen=True):
    """Keep a model as the candidate for approval, in place of any other. `None` keeps none.

    It decides nothing until a `Switch` brings it. A switch to any other model drops it.
    """

    bundle: bytes | None = None


class Rematch(_Entry, frozen=True):
    """Match the next `count` waiting records. With none waiting it does nothing."""

    count: int = 2000


class Expire(_Entry, frozen=True):
    """Delete the records that last changed before this time."""

    before: float


Entry = Put | Load | Delete | Judge | Switch | Propose | Rematch | Expire
