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
from stream_er.synthetic.tables import TWIN, Table, draw_table
from stream_er.synthetic.tables.reshaping import from_several_systems, resample, reshape
from stream_er.training.dataset import Dataset, pair_codes
from stream_er.training.descent import Task
from stream_er.training.profiling import Surveyed, survey
from stream_er.training.rivals import level_of

LIBRARY_FILE = "sources.xz"
NO_CONTESTS = np.zeros((0, RIVAL_FEATURES + 4), np.float16)
USUAL_SIZE = 4000  # records, which few generated tables exceed
_STEPS = 20  # to a unit of a feature, which then fits a byte
_PROBES = 4000
_MATCH_SHARE = 0.4  # of a sample's pairs, if the table has as many
_MAX_WEIGHT = 30
_LARGE_TABLE = 5000  # records
_PRELIMINARY_ERROR = 2  # log-odds, at most
_MATCH, _TWINS = 1, 2
# What a wrong merge costs against a missed one, for look-alikes too rare to show in a profile.
# Tables with no profile are drawn with more of them instead.
_TWIN_COST = 4
_SUBJECT_SHARES = {
    "people": 7,
    "firms": 3,
    "outlets": 2,
    "institutions": 1,
    "addresses": 1,
    "publications": 2,
    "titles": 2,
    "films": 2,
    "recordings": 1,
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
    labels: Array  # 0, `_MATCH` or `_TWINS`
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

    def times(self, weight: float) -> Self:
        return replace(self, weights=self.weights * weight)

    def as_task(self) -> Task:
        records, fields = (
            array.T / np.float32(_STEPS) - 1 for array in (self.records, self.fields)
        )
        compared = Comparisons(
            as_vectors(records, RECORD_VECTOR),
            as_vectors(fields, FIELD_VECTOR),
            self.slots.astype(np.int32),
            np.append(0, np.cumsum(self.field_counts, dtype=np.int64)),
        )
        is_costly = (self.labels == _TWINS) & (not self.profile.is_unmeasured)
        weights = self.weights * np.where(is_costly, _TWIN_COST, 1).astype("f4")
        return Task(self.profile, compared, self.labels == _MATCH, weights)


@dataclass(frozen=True)
class LibrarySource:
    samples: tuple[Sample, ...]  # the first is of the table as it is
    # For the second stage, a line for some pairs: its inputs, the table's overlap and level, the
    # label and a weight. They are scored by networks that have not seen the source, as a store is.
    contests: Array


@dataclass(frozen=True)
class Library:
    preliminary: Network  # by whose scores the samples were profiled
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


def generated_table(
    number: int, *, is_linked: bool = False, is_cold: bool = False
) -> tuple[str, Table, Dice]:
    """Its subject, the table, and dice for the choices that remain."""
    subjects = [name for name, share in _SUBJECT_SHARES.items() for _ in range(share)]
    subject, dice = subjects[number % len(subjects)], Dice(number + 1_000_000)
    if is_cold:  # a larger store has adapted
        table = draw_table(subject, int(dice.scale(150, 1000)), number, is_plain=True)
        return subject, (from_several_systems if dice.chance(0.4) else reshape)(table, dice), dice
    size = dice.scale(150, USUAL_SIZE) if dice.chance(0.97) else dice.scale(USUAL_SIZE, 40_000)
    return subject, reshape(draw_table(subject, int(size), number, is_linked=is_linked), dice), dice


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
        self,
        table: Table,
        bands: Bands,
        preliminary: Network | None,
        dice: Dice | None = None,
        *,
        is_cold: bool = False,
        starts_clean: bool = False,
    ) -> None:
        """If it `is_cold`, it is compared with no statistics, as a new stream is.

        If it `starts_clean`, it adapts to a list with no duplicates, and they come later.
        """
        self._records, self._rules = [record for record, _ in table.labelled], table.rules
        self._entities = np.unique([entity for _, entity in table.labelled], return_inverse=True)[1]
        origins = [entity.removesuffix(TWIN) for _, entity in table.labelled]
        self._origins = np.unique(origins, return_inverse=True)[1]
        if preliminary and dice:  # on a table of a new sort, it will be off by about this much
            preliminary = preliminary.shifted(_PRELIMINARY_ERROR * (dice.roll() - dice.roll()))
        if is_cold:
            cold, records = Encoder.cold({}), self._records
            self._surveyed = survey(
                records, cold, cold.encode(records), bands, self._rules, 0, None
            )
        else:
            self._surveyed = self._adapt(bands, preliminary, dice, starts_clean)

    def _adapt(
        self, bands: Bands, preliminary: Network | None, dice: Dice | None, starts_clean: bool
    ) -> Surveyed:
        records, count = self._records, len(self._records)
        # A large store is adapted to a sample, and any store grows after it has adapted.
        share = dice.pick((*[1] * 6, 0.7, dice.scale(0.08, 0.5))) if dice else 1
        share = dice.scale(0.08, 1) if dice and count > _LARGE_TABLE else share
        sample = records[: max(300, int(count * share))]
        if starts_clean:
            firsts = np.sort(np.unique(self._entities, return_index=True)[1])
            sample, count = [records[row] for row in firsts], len(firsts)
        encoder, encoded = Encoder.adapt_and_encode(sample, {}, embed=not dice or dice.chance(0.5))
        found = survey(sample, encoder, encoded, bands, self._rules, count, preliminary)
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
        are_twins = ~labels & (self._origins[rows] == self._origins[partners])
        chances = np.where(labels, 1.15 - likeness, likeness**4 + 0.002 + are_twins).astype(float)
        for members, share in ((labels, _MATCH_SHARE), (~labels, 1 - _MATCH_SHARE)):
            for _ in range(3 * members.any()):
                chances[members] = (chances[members] * size * share / chances[members].sum()).clip(
                    max=1
                )
        drawn = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
        # A table with few matches matters as much as one with many.
        weights = 1000 / (2 * labels.sum() + len(labels) / 20 + 30) / chances[drawn]
        compared = compared.take(drawn)
        kinds = labels * _MATCH + are_twins * _TWINS
        return Sample.of(
            self._surveyed.profile, compared, kinds[drawn], weights.clip(max=_MAX_WEIGHT)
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
        table = dataset.overlap(labels * 1.0), level_of(features[dataset.has_rivals_known])
        columns = features[drawn], np.tile(table, (len(drawn), 1)), labels[drawn], weights
        return np.column_stack(columns).astype(np.float16)


def draw_source(
    labelled: LabelledSet,
    bands: Bands,
    preliminary: Network,
    networks: tuple[Network, ...],
    count: int,
    size: int,
) -> LibrarySource:
    """`count` samples of `size` pairs. The first is larger, and weighs more."""
    samples, contests = [], []
    for table, dice in variants(labelled, count):
        examined, share = Examined(table, bands, preliminary, dice), 1 if dice else 4
        samples.append(examined.sample(share * size).times(share))
        contests.append(examined.contests(networks, share * size))
    return LibrarySource(tuple(samples), np.concatenate(contests))
