"""What a model learned from, and how.

Every later release reads this from a bundle, even where it cannot use the model. So each field has
a default, and settings are kept as plain values that outlive a change to their names.
"""

from contextlib import suppress
from typing import Any, Literal, TypeVar

import msgspec

from stream_er.records import Rules
from stream_er.settings.sections import TrainingSettings

# How many labels the source has, then the target.
Scenario = Literal[
    "adequate, nothing", "adequate, limited", "limited, limited", "adequate, adequate"
]
_Section = TypeVar("_Section", bound=msgspec.Struct)


def as_plain(section: msgspec.Struct) -> dict[str, Any]:
    """A section of the settings, as it will come back from a bundle."""
    return msgspec.msgpack.decode(msgspec.msgpack.encode(section), type=dict)


def _as_section(plain: dict[str, Any], kind: type[_Section]) -> _Section:
    """A setting that is absent, or no longer valid, takes its default. Unknown ones are dropped."""
    values = {}
    for field in msgspec.structs.fields(kind):
        value = plain.get(field.name, msgspec.UNSET)
        if isinstance(field.default, msgspec.Struct) and isinstance(value, dict):
            values[field.name] = _as_section(value, type(field.default))
        else:
            with suppress(msgspec.ValidationError):
                values[field.name] = msgspec.convert(value, field.type)
    return kind(**values)


class Lessons(msgspec.Struct, frozen=True):
    """The state of the store and its settings when a model was trained."""

    record_count: int = 0
    next_serial: int = 0
    columns: tuple[str, ...] = ()
    rules: Rules = Rules()
    kinds: dict[str, str] = {}
    training: dict[str, Any] = {}  # from `as_plain`
    label_count: int = 0
    label_digest: str = ""
    last_judgement: int = -1  # the number of the store's latest one

    @property
    def training_settings(self) -> TrainingSettings:
        return _as_section(self.training, TrainingSettings)


class LabelCheck(msgspec.Struct, frozen=True):
    """A model against its predecessor, by labels that neither had learned from."""

    label_count: int
    # On those labels. They are the hardest pairs for the new model, so they flatter the old one.
    errors: int
    predecessor_errors: int
    # Among the sample's other pairs. How many are false is an estimate.
    added_links: int = 0
    added_false: int = 0
    dropped_links: int = 0
    dropped_false: int = 0
    is_worse: bool = False  # clearly, with a false match counting as two missed ones
    predecessor: str = ""  # its version


class Assessment(msgspec.Struct, frozen=True):
    """What a model expects of itself, on the sample that it was adapted to."""

    links: int = 0
    precision: float = 1.0  # over the pairs that entities imply
    # Where answers have taught it, the bounds of an interval that holds that with a chance of 90%.
    precision_interval: tuple[float, float] | None = None
    disputed_share: float = 0.0  # of likely pairs, on which its networks or coefficients disagree
    is_unsure: bool = False


class Provenance(msgspec.Struct, frozen=True):
    sources: tuple[str, ...] = ()  # the labelled sets that it transfers from
    lessons: Lessons = msgspec.field(default_factory=Lessons)
    scenario: str = "adequate, nothing"  # a `Scenario` of the release that trained it
    reason: str = "the starter"
    algorithm: str = ""  # that learned from the labels
    check: LabelCheck | None = None
    assessment: Assessment | None = None
    objection: str = ""  # why it needed a person's approval
    # The share of the store's words that it knew, against which drift shows.
    familiarity: float = 0.0
