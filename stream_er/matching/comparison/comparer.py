"""From pairs of rows to similarity vectors."""

import numpy as np

from stream_er.encoding import Encoded, Encoder
from stream_er.encoding.grams import Grams, dot, empty_grams, read_grams
from stream_er.encoding.layout import MAX_VALUES, prefetch_contents, prefetch_words
from stream_er.kernels import Array, kernel, prefetch
from stream_er.matching.comparison.alignment import Alignment, align_words, empty_alignment
from stream_er.matching.comparison.field_features import add_field_features
from stream_er.matching.comparison.objections import objection
from stream_er.matching.comparison.vector import VECTOR
from stream_er.matching.comparison.word_features import SIDE, add_word_features


class Comparer:
    def __init__(self, encoder: Encoder) -> None:
        self._gram_rarity = encoder.statistics.gram_rarity
        self._own_fields = np.array(encoder.own_fields)
        self._room = empty_alignment(), empty_grams(), empty_grams()

    def compare(self, encoded: Encoded, lefts: Array, rights: Array) -> Array:
        """One `VECTOR` for each pair. Which record is the left one makes no difference."""
        vectors = np.zeros(len(lefts), VECTOR)
        _compare(encoded, lefts, rights, self._gram_rarity, self._own_fields, *self._room, vectors)
        return vectors


@kernel
def _compare(
    encoded: Encoded,
    lefts: Array,
    rights: Array,
    gram_rarity: Array,
    own_fields: Array,
    pair: Alignment,
    own: Grams,
    other: Grams,
    vectors: Array,
) -> None:
    sides, similarities = np.zeros(2, SIDE), np.zeros(MAX_VALUES, np.float32)
    own_squares, last = 0.0, len(vectors) - 1
    for line, out in enumerate(vectors):
        prefetch(encoded.records, rights[min(line + 2, last)])
        prefetch_contents(encoded, rights[min(line + 1, last)])
        prefetch_words(encoded, rights[min(line + 1, last)])
        if line == 0 or lefts[line] != lefts[line - 1]:
            own_squares = read_grams(encoded, lefts[line], gram_rarity, own)
        left, right, grams = (
            encoded.records[lefts[line]],
            encoded.records[rights[line]],
            (own, other),
        )
        if left.value_count == 0 or right.value_count == 0:
            continue
        squares = read_grams(encoded, rights[line], gram_rarity, other)
        if left.hash > right.hash:
            left, right, grams = right, left, (other, own)
        product = dot(*grams)
        out.gram_cosine = product / np.sqrt(own_squares * squares)
        out.gram_containment = product / min(own_squares, squares)
        align_words(encoded, left, right, grams, pair)
        sides.view(np.float64)[:] = 0
        add_word_features(encoded, left, right, pair, sides, out)
        add_field_features(encoded, left, right, pair, own_fields, similarities, out)
        out.objection = objection(encoded, left, right, pair, similarities, out)
