"""Sources: labelled tables, reduced to profiles and pair features that hold no text.

A table teaches more than once: each public set is also drawn in other sizes and shapes, and with
fewer duplicates. The library in the package has those samples, some generated ones, and networks
that have learned from generated tables alone.
"""

import lzma
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from stream_er.encoding import Encoder
from stream_er.entities.rivals import RIVAL_FEATURES
from stream_er.errors import ModelError
from stream_er.evaluation.labelled import LabelledSet
from stream_er.kernels import Array, distinct
from stream_er.matching.blocking import Bands
from stream_er.matching.bundle import read_bundle, write_bundle
from stream_er.matching.candidates import Candidates
from stream_er.matching.classifier import Classifier
from stream_er.matching.comparison.features import (
    FEATURE_VERSION,
    FIELD_VECTOR,
    RECORD_VECTOR,
    Comparisons,
    as_matrix,
    as_vectors,
)
from stream_er.matching.model import STARTER_FOLDER
from stream_er.matching.network import Network
from stream_er.matching.profile import Profile
from stream_er.synthetic.dice import Dice
from stream_er.synthetic.tables import Table, draw_table
from stream_er.synthetic.tables.reshaping import resample, reshape
from stream_er.training.dataset import Dataset, pair_codes
from stream_er.training.descent import Task
from stream_er.training.profiling import Surveyed, survey

LIBRARY_FILE = "sources.xz"
NO_CONTESTS = np.zeros((0, RIVAL_FEATURES + 3), np.float16)
_STEPS = 20  # to a unit of a feature, which then fits a byte
_PROBES = 4000
_MATCH_SHARE = 0.4  # of a sample's pairs, if the table has as many
_COLD_SHARE = 0.2  # of tables, which are compared with no statistics, as a new stream is
_MAX_WEIGHT = 30
_SUBJECT_SHARES = {
    "people": 6,
    "firms": 2,
    "outlets": 2,
    "addresses": 1,
    "publications": 2,
    "titles": 2,
    "products": 3,
    "items": 1,
    "payments": 1,
}


@dataclass(frozen=True)
class Sample:
    """A `Task` in few bytes. The features go by column, which compresses better."""

    profile: Profile
    records: Array
    fields: Array
    slots: Array
    field_counts: Array
    labels: Array
    weights: Array

    @classmethod
    def of(cls, profile: Profile, compared: Comparisons, labels: Array, weights: Array) -> Self:
        records, fields = (
            np.rint((as_matrix(vectors).T + 1) * _STEPS).clip(0, 255).astype(np.uint8)
            for vectors in (compared.records, compared.fields)
        )
        slots, counts = compared.slots.astype(np.uint8), np.diff(compared.starts).astype(np.uint32)
        return cls(
            profile, records, fields, slots, counts, labels.astype(np.uint8), weights.astype("f2")
        )

    def as_task(self, weight: float = 1) -> Task:
        records, fields = (
            array.T / np.float32(_STEPS) - 1 for array in (self.records, self.fields)
        )
        compared = Comparisons(
            as_vectors(records, RECORD_VECTOR),
            as_vectors(fields, FIELD_VECTOR),
            self.slots.astype(np.int32),
            np.append(0, np.cumsum(self.field_counts, dtype=np.int64)),
        )
        return Task(self.profile, compared, self.labels, self.weights.astype(np.float32) * weight)


@dataclass(frozen=True)
class LibrarySource:
    samples: tuple[Sample, ...]  # the first is of the table as it is
    # For the second stage, a line for some pairs: its inputs, the overlap, the label and a weight.
    # They are scored by networks that have not seen the source, since a store's are no better.
    contests: Array


@dataclass(frozen=True)
class Library:
    networks: tuple[Network, ...]
    sources: dict[str, LibrarySource]
    feature_version: int = FEATURE_VERSION

    @classmethod
    def packaged(cls) -> Self:
        library = read_bundle(lzma.decompress((STARTER_FOLDER / LIBRARY_FILE).read_bytes()), cls)
        if library.feature_version != FEATURE_VERSION:
            raise ModelError("the library of sources is for another feature version")
        return library

    def write(self, path: Path) -> None:
        path.write_bytes(lzma.compress(write_bundle(self)))


def generated_table(number: int) -> tuple[str, Table, Dice]:
    """Its subject, the table, and dice for the choices that remain."""
    subjects = [name for name, share in _SUBJECT_SHARES.items() for _ in range(share)]
    subject, dice = subjects[number % len(subjects)], Dice(number + 1_000_000)
    size = dice.scale(150, 6000) if dice.chance(0.96) else dice.scale(6000, 40_000)
    return subject, reshape(draw_table(subject, int(size), number), dice), dice


def variants(labelled: LabelledSet, count: int) -> Iterator[tuple[Table, Dice | None]]:
    """The set as it is, and then in other shapes."""
    rows = list(zip(labelled.records, map(str, labelled.entities.tolist()), strict=True))
    Dice(0).shuffle(rows)
    yield (table := Table(rows, labelled.rules)), None
    for number in range(1, count):
        dice = Dice(number * 7919 + sum(labelled.name.encode()))
        yield reshape(resample(table, int(dice.scale(400, 8000)), dice), dice), dice


class Examined:
    """A labelled table as a store would see it. With `dice`, perhaps before it has adapted."""

    def __init__(
        self, table: Table, bands: Bands, dice: Dice | None = None, *, starts_clean: bool = False
    ) -> None:
        """If it `starts_clean`, it adapts to a list with no duplicates, and they come later."""
        self._records, self._rules = [record for record, _ in table.labelled], table.rules
        self._entities = np.unique([entity for _, entity in table.labelled], return_inverse=True)[1]
        self._surveyed = self._adapt(bands, dice, starts_clean)

    def _adapt(self, bands: Bands, dice: Dice | None, starts_clean: bool) -> Surveyed:
        records, count = self._records, len(self._records)
        if dice and dice.chance(_COLD_SHARE):
            cold = Encoder.cold({})
            return survey(records, cold, cold.encode(records), bands, self._rules, count)
        # A large store is adapted to a sample, and any store grows after it has adapted.
        share = dice.pick((*[1] * 6, 0.7, dice.scale(0.08, 0.5))) if dice else 1
        sample = records[: max(300, int(count * share))]
        if starts_clean:
            firsts = np.sort(np.unique(self._entities, return_index=True)[1])
            sample, count = [records[row] for row in firsts], len(firsts)
        encoder, encoded = Encoder.adapt_and_encode(sample, {}, embed=not dice or dice.chance(0.8))
        found = survey(sample, encoder, encoded, bands, self._rules, count)
        if len(sample) == len(records):
            return found
        return found._replace(
            candidates=Candidates.filed(found.encoder, bands, self._rules, records)
        )

    def sample(self, size: int) -> Sample:
        """Hard pairs are drawn more often and weigh less, so that scores stay probabilities."""
        rows, partners = self._pairs()
        compared = self._surveyed.candidates.compare(rows, partners)
        labels, records = self._entities[rows] == self._entities[partners], compared.records
        likeness = (
            records["gram_cosine"] + records["word_containment"] + records["mean_similarity"]
        ) / 3
        chances = np.where(labels, 1.15 - likeness, likeness**4 + 0.002).astype(float)
        for members, share in ((labels, _MATCH_SHARE), (~labels, 1 - _MATCH_SHARE)):
            for _ in range(3 * members.any()):
                chances[members] = (chances[members] * size * share / chances[members].sum()).clip(
                    max=1
                )
        drawn = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
        # A table with few matches matters as much as one with many.
        weights = 1000 / (2 * labels.sum() + len(labels) / 20 + 30) / chances[drawn]
        compared = compared.take(drawn)
        return Sample.of(
            self._surveyed.profile, compared, labels[drawn], weights.clip(max=_MAX_WEIGHT)
        )

    def _pairs(self) -> tuple[Array, Array]:
        """Candidates, and the pairs of a record's partners, which clustering has scored too."""
        candidates = self._surveyed.candidates
        rows, partners = candidates.probe(np.arange(min(len(self._records), _PROBES)))
        records = candidates.compare(rows, partners).records
        is_link = self._entities[rows] == self._entities[partners]
        is_link |= (records["word_containment"] > 0.9) & (records["least_similarity"] > 0.7)
        linked, best = partners[is_link], np.searchsorted(rows[is_link], rows[is_link])
        is_next = np.isin(np.arange(len(best)) - best, (1, 2)) & candidates.may_pair(
            linked[best], linked
        )
        codes = distinct(
            np.append(pair_codes(rows, partners), pair_codes(linked[best], linked)[is_next])
        )
        return codes >> 32, codes & 0xFFFFFFFF

    def contests(self, networks: tuple[Network, ...], size: int) -> Array:
        if not self._rules.unique_sources:
            return NO_CONTESTS
        dataset = Dataset(self._records, self._surveyed.candidates, self._rules, 4 * _PROBES)
        log_odds = Classifier.of(networks, self._surveyed.profile).log_odds(dataset.compared)
        features = dataset.rival_features(log_odds, dataset.best_rivals(log_odds))
        labels = dataset.together(self._entities)
        usable = np.flatnonzero(dataset.has_rivals & dataset.has_rivals_known & (log_odds > -8))
        drawn = np.random.default_rng(0).permutation(usable)[:size]
        weights = np.full(
            len(drawn), len(usable) / max(len(drawn), 1) * 1000 / (labels.sum() + 100)
        )
        overlaps = np.full(len(drawn), dataset.overlap(labels * 1.0))
        return np.column_stack([features[drawn], overlaps, labels[drawn], weights]).astype(
            np.float16
        )


def draw_source(
    labelled: LabelledSet, bands: Bands, networks: tuple[Network, ...], count: int, size: int
) -> LibrarySource:
    """`count` samples of `size` pairs. The first is larger, and weighs more."""
    samples, contests = [], []
    for table, dice in variants(labelled, count):
        examined, share = Examined(table, bands, dice), 1 if dice else 4
        sample = examined.sample(share * size)
        samples.append(replace(sample, weights=sample.weights * share))
        contests.append(examined.contests(networks, share * size))
    return LibrarySource(tuple(samples), np.concatenate(contests))
