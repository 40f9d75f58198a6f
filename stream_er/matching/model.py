"""A model: everything that decides which records match, frozen under one version."""

from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Self

import msgspec

from stream_er.encoding import Encoder
from stream_er.errors import ModelError, NewerModelError, OutdatedModelError
from stream_er.kernels import Array
from stream_er.matching.blocking import Bands
from stream_er.matching.bundle import checksum_of, read_bundle, write_bundle
from stream_er.matching.checking import check_arrays
from stream_er.matching.classifier import Classifier
from stream_er.matching.comparison.features import FEATURE_VERSION
from stream_er.matching.network import Network
from stream_er.matching.provenance import Provenance

STARTER_FOLDER = resources.files("stream_er.matching") / "starter"


class _Head(msgspec.Struct):
    feature_version: int


@dataclass(frozen=True)
class Model:
    number: int  # 0 for a starter, and one more with each retraining
    provenance: Provenance
    encoder: Encoder
    bands: Bands
    classifier: Classifier
    rival_weights: Array
    # The head and the second stage as they were before any answer, from which questions start.
    prior_head: Array
    prior_rival_weights: Array
    # Learned from the sources. Each adaptation starts from these.
    transfer: tuple[Network, ...]
    transfer_rival_weights: Array  # by overlap and level; see `training.rivals`
    preliminary: Network  # its scores are measured for the profile
    feature_version: int = FEATURE_VERSION

    @classmethod
    def from_bytes(cls, bundle: bytes) -> Self:
        found = read_bundle(bundle, _Head).feature_version
        if found != FEATURE_VERSION:
            problem = (
                f"the model is for feature version {found}, and this release computes version "
                f"{FEATURE_VERSION}"
            )
            if found > FEATURE_VERSION:
                raise NewerModelError(f"{problem}: upgrade stream-er")
            raise OutdatedModelError(f"{problem}: train a new one")
        model = read_bundle(bundle, cls)
        check_arrays(model)
        # A later release may write a model differently, and its version must not change for that.
        vars(model)["_bundle"] = bundle
        return model

    @classmethod
    def starter(cls, path: str | None = None) -> Self:
        """The model in a file, or by default the one in the package."""
        file = Path(path) if path else STARTER_FOLDER / "model.bundle"
        try:
            return cls.from_bytes(file.read_bytes())
        except ModelError as error:
            raise type(error)(f"{file}: {error}") from error

    def to_bytes(self) -> bytes:
        return self._bundle

    @cached_property
    def _bundle(self) -> bytes:
        return write_bundle(self)

    @property
    def version(self) -> str:
        return f"{self.number}-{checksum_of(self.to_bytes())[:8]}"
