"""Why entities or their links changed."""

from typing import Literal

import msgspec

from stream_er.records.record import RecordKey

MAX_NOTE_LENGTH = 2000

# What changed the store. Expiry is a delete, a change of model or rules is a rematch, and all
# that a person decides is a judgement.
Cause = Literal["new_record", "update", "delete", "rematch", "judgement"]


class Attribution(msgspec.Struct, frozen=True):
    """A cause, with what the history keeps of it. An alert has the cause alone."""

    cause: Cause
    at: float = 0.0  # seconds since the epoch; 0 if the log does not say
    # What a rematch brought, or what a person decided, if it was more than one pair.
    detail: Literal["model", "rules", "split", "join", "undo"] | None = None
    record: RecordKey | None = None  # the one that came or changed
    by: str = ""
    note: str = ""
