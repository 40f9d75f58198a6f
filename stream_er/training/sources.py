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

from stream_er.blocking import Bands
from stream_er.comparison.vector import FEATURE_VERSION, SHARED_COUNT
from stream_er.encoding import Encoder
from stream_er.errors import ModelError
from stream_er.evaluation.labelled import LabelledSet
from stream_er.kernels import Array
from stream_er.models.classifier import as_matrix
from stream_er.models.model import STARTER_FOLDER
from stream_er.training.study import Study
from stream_er.transfer import Source

_PAIRS = {"cold": 2500, "adapted": 4500}  # about this many in a sample
_WEIGHT = 4000  # of each source in all, so that none dominates


@dataclass(frozen=True)
class Sample:
    vectors: Array
    labels: Array
    # For the second stage: each pair's two records, numbered within the sample, and each
    # record's unique source.
    ends: Array
    has_rivals_known: Array
    unique_sources: Array

    @classmethod
    def draw(cls, labelled: LabelledSet, state: str, bands: Bands) -> Self:
        order = random.Random(0).sample(range(len(labelled.records)), len(labelled.records))
        records, entities = [labelled.records[i] for i in order], labelled.entities[order]
        encoder = Encoder.cold({}) if state == "cold" else Encoder.adapt(records, {})
        trial = Study(records, encoder, bands, labelled.rules, probes=600)
        probes = 600 * _PAIRS[state] // max(len(trial.rows), 1)
        study = Study(records, encoder, bands, labelled.rules, probes)
        kept = study.vectors["conflict"] == 0
        ends = np.array([study.rows[kept], study.partners[kept]])
        rows, numbered = np.unique(ends, return_inverse=True)
        return cls(
            coarse(as_matrix(study.vectors)[kept, :SHARED_COUNT]),
            entities[ends[0]] == entities[ends[1]],
            numbered.reshape(ends.shape).astype(np.uint32),
            study.has_rivals_known[kept],
            study.unique_sources[rows].astype(np.uint8),
        )

    def as_source(self, name: str, weight: float = 1) -> Source:
        weights = np.full(len(self.labels), weight * _WEIGHT / max(len(self.labels), 1))
        return Source(name, self.vectors.astype(np.float32), self.labels.astype(int), weights)


def coarse(vectors: Array) -> Array:
    """Two significant digits: the library stays small, and trees need no binning."""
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
