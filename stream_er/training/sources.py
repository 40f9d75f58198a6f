"""Sources: labelled data sets, reduced to similarity vectors that hold no text.

The library is one compressed NumPy archive. Each source has two samples of its candidate pairs:
`cold`, compared with no word statistics as a new stream is, and `adapted`.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from stream_er.encoding import Encoder
from stream_er.errors import ModelError
from stream_er.evaluation.labelled import LabelledSet
from stream_er.kernels import Array
from stream_er.matching.blocking import Bands
from stream_er.matching.classifier import as_matrix
from stream_er.matching.comparison.vector import CONFLICT, FEATURE_VERSION, SHARED_COUNT
from stream_er.matching.model import STARTER_FOLDER
from stream_er.training.study import PROBES, Study
from stream_er.transfer import Source

_PAIRS = {"cold": 2500, "adapted": 6000}
_CONTEST_PAIRS = 2500  # about
_WEIGHT = 4000  # of each source in all, so that none dominates


@dataclass(frozen=True)
class Sample:
    # Pairs drawn at random, for the first stage.
    vectors: Array
    labels: Array
    # Pairs with all their rivals, for the second stage. There are none without a unique source.
    contest_vectors: Array
    contest_labels: Array
    ends: Array  # each pair's two records, numbered within the sample
    has_rivals_known: Array
    unique_sources: Array  # each record's

    @classmethod
    def draw(cls, labelled: LabelledSet, state: str, bands: Bands) -> Self:
        order = random.Random(0).sample(range(len(labelled.records)), len(labelled.records))
        records, entities = [labelled.records[i] for i in order], labelled.entities[order]
        encoder = Encoder.cold({}) if state == "cold" else Encoder.adapt(records, {})
        wide = Study(records, encoder, bands, labelled.rules, PROBES)
        usable = np.flatnonzero(wide.vectors["objection"] != CONFLICT)
        drawn = np.sort(np.random.default_rng(0).permutation(usable)[: _PAIRS[state]])
        probes = _CONTEST_PAIRS * min(PROBES, len(records)) // max(len(usable), 1) // 2
        narrow = Study(
            records, encoder, bands, labelled.rules, probes if wide.unique_sources.any() else 0
        )
        kept = narrow.vectors["objection"] != CONFLICT
        ends = np.array([narrow.rows[kept], narrow.partners[kept]])
        rows, numbered = np.unique(ends, return_inverse=True)
        return cls(
            coarse(wide.vectors[drawn])[:, :SHARED_COUNT],
            entities[wide.rows[drawn]] == entities[wide.partners[drawn]],
            coarse(narrow.vectors[kept])[:, :SHARED_COUNT],
            entities[ends[0]] == entities[ends[1]],
            numbered.reshape(ends.shape).astype(np.uint16),
            narrow.has_rivals_known[kept],
            narrow.unique_sources[rows].astype(np.uint8),
        )

    def as_source(self, name: str, weight: float = 1) -> Source:
        weights = np.full(len(self.labels), weight * _WEIGHT / max(len(self.labels), 1))
        return Source(name, self.vectors.astype(np.float32), self.labels.astype(int), weights)


def coarse(compared: Array) -> Array:
    """To two digits: the library stays small, and trees need no binning."""
    vectors = as_matrix(compared)
    rounded = np.where(vectors < 1, vectors.round(2), vectors.round(1))
    return np.asfortranarray(np.where(vectors < 10, rounded, vectors.round().clip(max=50)), "f2")


Library = dict[str, dict[str, Sample]]  # by source, then by state


def draw_library(sets: Sequence[LabelledSet], bands: Bands) -> Library:
    return {s.name: {state: Sample.draw(s, state, bands) for state in _PAIRS} for s in sets}


def write_library(path: Path, library: Library) -> None:
    arrays = {
        f"{name}/{state}/{field.name}": getattr(sample, field.name)
        for name, samples in library.items()
        for state, sample in samples.items()
        for field in fields(Sample)
    }
    np.savez_compressed(path, feature_version=FEATURE_VERSION, **arrays)


def read_library() -> Library:
    """The one in the package."""
    with (STARTER_FOLDER / "sources.npz").open("rb") as file, np.load(file) as arrays:
        if arrays["feature_version"] != FEATURE_VERSION:
            raise ModelError("the library of sources is for another feature version")
        names = dict.fromkeys(key.split("/")[0] for key in arrays if "/" in key)
        return {
            name: {
                state: Sample(*(arrays[f"{name}/{state}/{f.name}"] for f in fields(Sample)))
                for state in _PAIRS
            }
            for name in names
        }
