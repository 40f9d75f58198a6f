"""How rare each word, value and gram is.

Rarity is log(N / count) / log(N): 0 for what every record has, 1 for what one has. It means the
same in a store of any size, which is what lets a classifier transfer.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stream_er.encoding.grams import GRAM_COUNT, Grams, empty_grams, read_grams
from stream_er.encoding.layout import DIGITS, Encoded
from stream_er.encoding.lookup import Lookup, lookup_of, position
from stream_er.kernels import Array, kernel

# A bundle holds nothing that fewer records share, so it cannot reveal one record's values.
MIN_COUNT = 3
_UNSEEN_COUNT = 2  # what a word that matters, one that a pair shares, has at least
_MIN_GRAM_RARITY = 0.02  # above zero, which marks an absent gram


@dataclass(frozen=True)
class Statistics:
    """Counts of records. With no records, as in a new stream, rarity is guessed from length."""

    record_count: int
    hashes: Array  # of words and of whole values, sorted
    counts: Array
    gram_counts: Array

    @classmethod
    def empty(cls) -> Self:
        none = np.zeros(0, np.uint32)
        return cls(0, none, none, np.zeros(GRAM_COUNT, np.uint32))

    @classmethod
    def count(cls, encoded: Encoded) -> Self:
        words = encoded.words["hash"][~encoded.words["repeated"]]
        hashes, counts = np.unique(np.append(words, encoded.values["hash"]), return_counts=True)
        common = counts >= MIN_COUNT
        gram_counts = _count_grams(encoded, np.ones(GRAM_COUNT, np.float32), empty_grams())
        gram_counts[gram_counts < MIN_COUNT] = 0
        return cls(
            len(encoded.records), hashes[common], counts[common].astype(np.uint32), gram_counts
        )

    def rarity(self, counts: Array) -> Array:
        total = max(self.record_count, 2 * _UNSEEN_COUNT)
        shares = np.clip(counts, _UNSEEN_COUNT, total) / total
        return (np.log(shares) / np.log(_UNSEEN_COUNT / total)).astype(np.float32)

    @cached_property
    def gram_rarity(self) -> Array:
        return np.maximum(self.rarity(self.gram_counts), np.float32(_MIN_GRAM_RARITY))

    @cached_property
    def lookup(self) -> Lookup:
        return lookup_of(self.hashes)

    @cached_property
    def _rarities(self) -> Array:
        return self.rarity(self.counts)

    def weigh(self, encoded: Encoded) -> None:
        """Fill in the rarity of every word and value."""
        _weigh(encoded, self.lookup, self._rarities, self.record_count == 0)


@kernel
def _count_grams(encoded: Encoded, ones: Array, grams: Grams) -> Array:
    counts = np.zeros(GRAM_COUNT, np.uint32)
    for row in range(len(encoded.records)):
        read_grams(encoded, row, ones, grams)
        for i in range(grams.size[0]):
            counts[grams.listed[i]] += 1
    return counts


@kernel
def _weigh(encoded: Encoded, lookup: Lookup, rarities: Array, guess: bool) -> None:
    for word in encoded.words:
        if guess:
            word.rarity = min(0.95, word.length * (0.15 if word.shape & DIGITS else 0.1))
        else:
            at = position(lookup, word.hash)
            word.rarity = rarities[at] if at >= 0 else 1.0
    for value in encoded.values:
        if guess:
            value.rarity = min(0.95, value.length * 0.08)
        else:
            at = position(lookup, value.hash)
            value.rarity = rarities[at] if at >= 0 else 1.0
