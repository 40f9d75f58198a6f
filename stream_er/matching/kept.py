"""The models that a store keeps, of which this release may be unable to use some.

No old feature code is kept. Of a model that cannot be used, only the provenance is read.
"""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from stream_er.encoding import Encoder
from stream_er.errors import ModelError, NewerModelError, OutdatedModelError
from stream_er.matching.bundle import read_bundle
from stream_er.matching.model import Model
from stream_er.matching.provenance import Provenance
from stream_er.settings import Settings
from stream_er.storage import Store, state

logger = logging.getLogger(__name__)


class _Described(msgspec.Struct):
    provenance: Provenance


@dataclass(frozen=True)
class UnusableModel:
    """A kept model that is outdated, malformed or lost. It can still be listed and exported."""

    version: str
    provenance: Provenance
    problem: str
    is_outdated: bool
    bundle: bytes

    @property
    def number(self) -> int:
        return number_of(self.version)

    def to_bytes(self) -> bytes:
        return self.bundle


KeptModel = Model | UnusableModel


def number_of(version: str) -> int:
    return int(version.split("-")[0])


def read_model(store: Store, version: str) -> KeptModel:
    """A model from a later release is an error, since replacing it would undo an upgrade."""
    bundle = state.read_bundle(store, version)
    try:
        return Model.from_bytes(bundle)
    except NewerModelError:
        raise
    except ModelError as error:
        problem = str(error) if bundle else "the store has lost the model"
        is_outdated = isinstance(error, OutdatedModelError)
        return UnusableModel(version, read_provenance(bundle), problem, is_outdated, bundle)


def read_provenance(bundle: bytes) -> Provenance:
    with suppress(ModelError):
        return read_bundle(bundle, _Described).provenance
    return Provenance(reason="unknown")


def read_candidate(store: Store, version: str | None) -> Model | None:
    """One that this release cannot use is no candidate."""
    model = read_model(store, version) if version else None
    return model if isinstance(model, Model) else None


def usable(model: KeptModel) -> Model:
    if isinstance(model, UnusableModel):
        raise ModelError(f"model {model.version} cannot be used: {model.problem}")
    return model


def first_model(settings: Settings) -> Model:
    """The model that a store starts with, or starts again with after an upgrade."""
    try:
        model = Model.starter(settings.model.starter)
    except OutdatedModelError as error:
        logger.warning("Starting from the packaged starter, and not from %s.", error)
        model = Model.starter()
    kinds = settings.model.kinds
    return replace(model, encoder=Encoder.cold(kinds)) if kinds and model.encoder.is_cold else model
