"""How rare each word, value and gram is, and which words tell look-alikes apart.

Rarity is log(N / count) / log(N): 0 for what every record has, 1 for what one has. It means the
same in a store of any size, which is what lets a classifier transfer.

A word's contrast is how often it stands where other values, otherwise the same, have other common
words. It is high for a colour, size, year or house number, and low for filler and for a slip.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stream_er.encoding.grams import GRAM_COUNT, Grams, empty_grams, read_grams
from stream_er.encoding.layout import DIGITS, Encoded
from stream_er.encoding.lookup import Lookup, lookup_of, position
from stream_er.kernels import Array, distinct, kernel, mix

# A bundle holds nothing that fewer records share, so it cannot reveal one record's values.
MIN_COUNT = 3
_UNSEEN_COUNT = 2  # what a word that matters, one that a pair shares, has at least
_MIN_GRAM_RARITY = 0.02  # above zero, which marks an absent gram
_CONTRAST_RECORDS, _CONTRAST_WORDS = 50_000, 40  # records read, and words in a value


@dataclass(frozen=True)
class Statistics:
    """Counts of records. With no records, as in a new stream, rarity is guessed from length."""

    record_count: int
    hashes: Array  # of words and of whole values, sorted
    counts: Array
    contrasts: Array  # in hundredths
    gram_counts: Array

    @classmethod
    def empty(cls) -> Self:
        none = np.zeros(0, np.uint32)
        return cls(0, none, none, np.zeros(0, np.uint8), np.zeros(GRAM_COUNT, np.uint32))

    @classmethod
    def count(cls, encoded: Encoded) -> Self:
        words = encoded.words["hash"][~encoded.words["repeated"]]
        hashes, counts = np.unique(np.append(words, encoded.values["hash"]), return_counts=True)
        common = counts >= MIN_COUNT
        gram_counts = _count_grams(encoded, np.ones(GRAM_COUNT, np.float32), empty_grams())
        gram_counts[gram_counts < MIN_COUNT] = 0
        hashes, counts = hashes[common], counts[common].astype(np.uint32)
        return cls(len(encoded.records), hashes, counts, _contrasts(encoded, hashes), gram_counts)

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
        """Fill in the rarity of every word and value, and each word's contrast."""
        _weigh(encoded, self.lookup, self._rarities, self.contrasts, self.record_count == 0)


def _contrasts(encoded: Encoded, hashes: Array) -> Array:
    frames, words = _frames(encoded, lookup_of(hashes))
    frames, words = np.divmod(distinct(frames << 24 | words), 1 << 24)
    frame = np.cumsum(np.diff(frames, prepend=-1) != 0)
    # One alternative may be another spelling. More of them are other things.
    doubt = ((np.bincount(frame)[frame] - 1) / 2).clip(max=1)
    means = np.bincount(words, doubt, len(hashes)) / (np.bincount(words, None, len(hashes)) + 1)
    return np.rint(100 * means).astype(np.uint8)


@kernel
def _frames(encoded: Encoded, known: Lookup) -> tuple[Array, Array]:
    """For each known word of each short value, a hash of the other words, and its own place."""
    frames = np.empty(len(encoded.words) + 1, np.int64)
    places = np.empty_like(frames)
    used = 0
    for record in encoded.records[:_CONTRAST_RECORDS]:
        for value in encoded.values[record.value : record.value + record.value_count]:
            if not 2 <= value.word_count <= _CONTRAST_WORDS:
                continue
            words = encoded.words[record.word + value.word :][: value.word_count]
            total = np.int64(value.field)
            for word in words:
                total += mix(word.hash)
            for word in words:
                frames[used], places[used] = total - mix(word.hash), position(known, word.hash)
                frames[used] &= (1 << 39) - 1
                used += places[used] >= 0
    return frames[:used], places[:used]


@kernel
def _count_grams(encoded: Encoded, ones: Array, grams: Grams) -> Array:
    counts = np.zeros(GRAM_COUNT, np.uint32)
    for row in range(len(encoded.records)):
        read_grams(encoded, row, ones, grams)
        for i in range(grams.size[0]):
            counts[grams.listed[i]] += 1
    return counts


@kernel
def _weigh(
    encoded: Encoded, lookup: Lookup, rarities: Array, contrasts: Array, guess: bool
) -> None:
    for word in encoded.words:
        if guess:
            word.rarity = min(0.95, word.length * (0.15 if word.shape & DIGITS else 0.1))
        else:
            at = position(lookup, word.hash)
            word.rarity = rarities[at] if at >= 0 else 1.0
            word.contrast = contrasts[at] if at >= 0 else 0
    for value in encoded.values:
        if guess:
            value.rarity = min(0.95, value.length * 0.08)
        else:
            at = position(lookup, value.hash)
            value.rarity = rarities[at] if at >= 0 else 1.0
