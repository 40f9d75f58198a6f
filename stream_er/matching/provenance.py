"""What a model learned from, and how."""

from typing import Literal

import msgspec

from stream_er.records import Rules
from stream_er.settings.sections import TrainingSettings

# How many labels the source has, then the target.
Scenario = Literal[
    "adequate, nothing", "adequate, limited", "limited, limited", "adequate, adequate"
]


class Lessons(msgspec.Struct, frozen=True):
    """The state of the store and its settings when a model was trained."""

    record_count: int = 0
    next_serial: int = 0
    columns: tuple[str, ...] = ()
    rules: Rules = Rules()
    kinds: dict[str, str] = {}
    training: TrainingSettings = TrainingSettings()
    label_count: int = 0
    label_digest: str = ""
    last_label_at: float = -1.0


class LabelCheck(msgspec.Struct, frozen=True):
    """Errors on labels that neither the model nor its predecessor had learned from."""

    label_count: int
    errors: int
    predecessor_errors: int


class Provenance(msgspec.Struct, frozen=True):
    sources: tuple[str, ...]  # the labelled sets that it transfers from
    lessons: Lessons = msgspec.field(default_factory=Lessons)
    scenario: Scenario = "adequate, nothing"
    reason: str = "the starter"
    check: LabelCheck | None = None
    familiarity: float = (
        0.0  # the share of the store's words that it knew, against which drift shows
    )
