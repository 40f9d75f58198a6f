"""Labelled sets as candidate pairs, in both feature spaces."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.profiled import profiled
from stream_er.encoding.pooling import embed_together, pair_vectors
from stream_er.evaluation.labelled import LabelledSet, read_labelled_set
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.comparison.features import Comparisons, as_matrix
from stream_er.matching.profile import Profile

SPACES = ("paper", "scalars")
_PROBES = 3000  # records of each set that look for candidates


@dataclass(frozen=True, eq=False)
class PairSet:
    labelled: LabelledSet
    rows: Array
    partners: Array
    labels: Array
    scalars: Array  # the records' features, which every table has
    compared: Comparisons
    profile: Profile
    held_out: Array  # pairs for scoring only; an entity's matches are all on one side

    @property
    def name(self) -> str:
        return self.labelled.name

    @property
    def domain(self) -> str:
        return self.labelled.domain


def pair_set(labelled: LabelledSet) -> PairSet:
    random = np.random.default_rng(0)
    order = random.permutation(len(labelled.records))
    shuffled = [labelled.records[row] for row in order]
    _, dataset, classifier = profiled(shuffled, labelled.rules, Model.starter(), _PROBES)
    rows, partners = order[dataset.rows], order[dataset.partners]
    entities = labelled.entities
    labels = (entities[rows] == entities[partners]).astype(int)
    scalars = as_matrix(dataset.compared.records).astype(np.float64)
    held_out = (random.random(entities.max() + 1) < 0.5)[entities[rows]]
    return PairSet(
        labelled, rows, partners, labels, scalars, dataset.compared, classifier.profile, held_out
    )


def paper_vectors(sets: Sequence[PairSet], pretrained: Path | None) -> list[Array]:
    """Each set's difference vectors, from word vectors trained on these sets' pooled records."""
    embedded = embed_together([each.labelled.records for each in sets], pretrained)
    return [pair_vectors(e[s.rows], e[s.partners]) for s, e in zip(sets, embedded, strict=True)]


def may_teach(source: PairSet, target: PairSet) -> bool:
    """Not if they have a source in common, as two sets cut from one bibliography do."""
    ours, theirs = ({r.key.source for r in each.labelled.records} for each in (source, target))
    return source is not target and (min(len(ours), len(theirs)) == 1 or not ours & theirs)


def parser_with_data(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data",
        type=Path,
        help="holds a folder for each set, with records.csv, truth.csv and about.json",
    )
    return parser


def read_sets(data: Path) -> list[PairSet]:
    folders = sorted(file.parent for file in data.glob("*/truth.csv"))
    if len(folders) < 3:
        raise SystemExit(f"{data} should hold three or more labelled sets, one to a folder")
    return [pair_set(read_labelled_set(folder)) for folder in folders]
