"""Log entries: the only things that change a store.

The same entries in the same order give the same events, however they are cut into batches.
So an entry carries its own time, and the engine never reads a clock.
"""

import msgspec

from stream_er.records import Judgement, Label, Record, RecordKey, Rules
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
    at: float = 0.0


class DeleteMany(_Entry, frozen=True):
    """Remove records in one step, so that an entity is reclustered once however many it loses."""

    keys: list[RecordKey]
    at: float = 0.0


class Seen(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a person was shown of a pair."""

    # The serial numbers of the judgement's left and right records. `None` accepts any.
    versions: tuple[int, int] | None = None
    label: Label | None = None  # the judgement then in force
    by: str = ""

    def reversed(self) -> "Seen":
        """For the pair with its records the other way round."""
        return Seen(self.versions and (self.versions[1], self.versions[0]), self.label, self.by)


class Judge(_Entry, frozen=True):
    judgement: Judgement
    if_unchanged: Seen | None = None  # it is refused if the pair is no longer so


class _Decision(_Entry, frozen=True, kw_only=True):
    by: str = ""
    at: float = 0.0
    note: str = ""


class Split(_Decision, frozen=True):
    """Take records of one entity out of it, to be an entity of their own. No other moves."""

    records: list[RecordKey]


class Join(_Decision, frozen=True):
    """Make the entities of two records one. No other moves."""

    left: RecordKey
    right: RecordKey


class Undo(_Decision, frozen=True):
    """Take back the split or join whose entity event has this id."""

    number: int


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
    at: float = 0.0


class Expire(_Entry, frozen=True):
    """Delete the records that last changed before this time."""

    before: float
    at: float = 0.0


Decision = Split | Join | Undo
Entry = Put | Load | Delete | DeleteMany | Judge | Decision | Switch | Propose | Rematch | Expire
