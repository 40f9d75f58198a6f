"""Every setting, with its type and default."""

from typing import Annotated, Literal

import msgspec

from stream_er.records import Rules
from stream_er.settings.kafka import KafkaSettings
from stream_er.settings.web import WebSettings


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class InputSettings(_Section, frozen=True):
    id_column: str = "id"
    source_column: str = "source"
    # For text files. Unset, each is worked out from the file.
    encoding: str | None = None
    delimiter: str | None = None


class StoreSettings(_Section, frozen=True):
    # Records that have not changed for this long are deleted. Unset keeps them.
    retention_days: Annotated[float, msgspec.Meta(gt=0)] | None = None


class ModelSettings(_Section, frozen=True):
    # The bundle that a new store starts with. Unset takes the one in the package.
    starter: str | None = None
    # Kinds by column, in place of the inferred ones. "ignored" leaves a column out.
    kinds: dict[str, str] = {}
    # Keep the present model, unless `train` is asked for.
    pinned: bool = False


class TrainingSettings(_Section, frozen=True):
    # How a model adapts where there are no labels.
    method: Literal["self_training", "instance_weighting", "fellegi_sunter"] = "self_training"
    # Folders with labelled sets of your own, to transfer from beside the library's.
    sources: tuple[str, ...] = ()
    # A fastText .bin or .vec file from which the word vectors start.
    word_vectors: str | None = None


GoldenRule = Literal["most_frequent", "newest", "longest", "source_priority"]


class GoldenSettings(_Section, frozen=True):
    # How an entity's value is chosen for the fields that `fields` does not name.
    default: GoldenRule = "most_frequent"
    fields: dict[str, GoldenRule] = {}
    # The most trusted source first. Those not listed come last.
    source_order: tuple[str, ...] = ()


class Settings(_Section, frozen=True):
    input: InputSettings = InputSettings()
    rules: Rules = Rules()
    store: StoreSettings = StoreSettings()
    model: ModelSettings = msgspec.field(default_factory=ModelSettings)
    training: TrainingSettings = TrainingSettings()
    golden: GoldenSettings = msgspec.field(default_factory=GoldenSettings)
    web: WebSettings = WebSettings()
    kafka: KafkaSettings = msgspec.field(default_factory=KafkaSettings)
