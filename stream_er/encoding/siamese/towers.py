"""Which field has which tower, and how its values are scaled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from stream_er.encoding.layout import Encoded
from stream_er.encoding.lookup import lookup_of
from stream_er.encoding.siamese.terms import (
    CATEGORY,
    DATE,
    GRAM_BUCKETS,
    NUMBER,
    SCALE_ROWS,
    TEXT,
    Reading,
    Terms,
    magnitudes,
    read_terms,
)
from stream_er.encoding.statistics import MIN_COUNT
from stream_er.kernels import Array
from stream_er.values import Kind

MAX_FIELDS = 16  # that get a tower of their own: those that most records have
MAX_CATEGORIES = 32  # of one field
UNSEEN_RARITY = 1.0
_MIN_HOLDERS = 20  # of a field, so that its centre and spread tell nothing of one record
_CATEGORY_COVERAGE = 0.98
_SPREAD = 2.5  # standard deviations. The least and greatest value would be some record's own.
_SCALED = {Kind.NUMBER: NUMBER, Kind.COORDINATE: NUMBER, Kind.DATE: DATE, Kind.BIRTH_DATE: DATE}


@dataclass(frozen=True)
class Towers:
    """One for each of `fields`, and a last one that reads everything else as text."""

    fields: Array  # hashes, sorted
    types: Array  # by tower, as are the next two
    centres: Array
    spreads: Array
    categories: Array  # hashes of values that `MIN_COUNT` records share, sorted
    gram_rarity: Array  # by bucket; `UNSEEN_RARITY` where fewer records share it

    @classmethod
    def choose(cls, encoded: Encoded) -> Self:
        counts = encoded.records["value_count"].astype(np.int64)
        rows = np.repeat(np.arange(len(counts)), counts)
        firsts = encoded.records["value"].astype(np.int64) - (np.cumsum(counts) - counts)
        values = firsts[rows] + np.arange(len(rows))
        of_value = encoded.values["field"][values]
        fields, holders = np.unique(of_value, return_counts=True)
        commonest = np.argsort(-holders, kind="stable")[:MAX_FIELDS]
        fields = np.sort(fields[commonest[holders[commonest] >= _MIN_HOLDERS]])
        chosen = [_tower_for(encoded, rows[of_value == f], values[of_value == f]) for f in fields]
        types, centres, spreads, categories = zip(*chosen, (TEXT, 0, 1, []), strict=True)
        unweighted = cls(
            fields.astype(np.uint32),
            np.array(types, np.uint8),
            np.array(centres, np.float32),
            np.array(spreads, np.float32),
            np.unique(np.concatenate(categories)).astype(np.uint32),
            np.ones(GRAM_BUCKETS, np.float32),
        )
        return replace(unweighted, gram_rarity=unweighted._count_grams(encoded))

    def __len__(self) -> int:
        return self.fields.size + 1

    @property
    def table_length(self) -> int:
        return GRAM_BUCKETS + SCALE_ROWS * len(self) + self.categories.size

    def read(self, encoded: Encoded) -> Terms:
        return read_terms(encoded, self._reading)

    @cached_property
    def _reading(self) -> Reading:
        fields, categories = lookup_of(self.fields), lookup_of(self.categories)
        return Reading(fields, self.types, self.centres, self.spreads, categories, self.gram_rarity)

    def _count_grams(self, encoded: Encoded) -> Array:
        terms = self.read(encoded)
        held = np.unique(terms.slots // len(self) * self.table_length + terms.table_rows)
        holders = np.bincount(held % self.table_length, minlength=GRAM_BUCKETS)[:GRAM_BUCKETS]
        total = len(encoded.records) + MIN_COUNT
        rarity = np.log(total / np.maximum(holders, 1)) / np.log(total / (MIN_COUNT - 1))
        return np.where(holders >= MIN_COUNT, rarity, UNSEEN_RARITY).astype(np.float32)


def _tower_for(encoded: Encoded, rows: Array, values: Array) -> tuple[int, float, float, Array]:
    """The type, centre, spread and categories for one field's values."""
    hashes, counts = np.unique(encoded.values["hash"][values], return_counts=True)
    form = _SCALED.get(Kind(encoded.values["kind"][values[0]]), TEXT)
    sizes = magnitudes(encoded, rows, values, form)
    sizes = sizes[np.isfinite(sizes)]
    if len(sizes) >= _MIN_HOLDERS:
        sizes = np.clip(sizes, *np.quantile(sizes, [0.01, 0.99]))  # a year 9999 would flatten all
        if np.ptp(sizes) > 1e-9:
            return form, sizes.mean(), _SPREAD * sizes.std(), hashes[:0]
    common = counts >= MIN_COUNT
    if common.sum() <= MAX_CATEGORIES and counts[common].sum() >= _CATEGORY_COVERAGE * len(values):
        return CATEGORY, 0, 1, hashes[common]
    return TEXT, 0, 1, hashes[:0]
