"""From pairs of rows to similarity vectors."""

import numpy as np

from stream_er.comparison.alignment import Alignment, align_words, empty_alignment
from stream_er.comparison.field_features import add_field_features
from stream_er.comparison.objections import objection
from stream_er.comparison.vector import VECTOR
from stream_er.comparison.word_features import SIDE, add_word_features
from stream_er.encoding import Encoded, Encoder
from stream_er.encoding.grams import dot, read_grams
from stream_er.encoding.layout import MAX_VALUES
from stream_er.kernels import Array, kernel


class Comparer:
    def __init__(self, encoder: Encoder) -> None:
        self._gram_rarity = encoder.statistics.gram_rarity
        self._own_fields = np.array(encoder.own_fields)
        self._alignment = empty_alignment()

    def compare(self, encoded: Encoded, lefts: Array, rights: Array) -> Array:
        """One `VECTOR` for each pair. Which record is the left one makes no difference."""
        vectors = np.zeros(len(lefts), VECTOR)
        _compare(
            encoded, lefts, rights, self._gram_rarity, self._own_fields, self._alignment, vectors
        )
        return vectors


@kernel
def _compare(
    encoded: Encoded,
    lefts: Array,
    rights: Array,
    gram_rarity: Array,
    own_fields: Array,
    pair: Alignment,
    vectors: Array,
) -> None:
    sides, similarities = np.zeros(2, SIDE), np.zeros(MAX_VALUES, np.float32)
    for line, out in enumerate(vectors):
        a, b = lefts[line], rights[line]
        if encoded.records[a].hash > encoded.records[b].hash:
            a, b = b, a
        left, right = encoded.records[a], encoded.records[b]
        if left.value_count == 0 or right.value_count == 0:
            continue
        left_squares = read_grams(encoded, a, gram_rarity, pair.left_grams)
        right_squares = read_grams(encoded, b, gram_rarity, pair.right_grams)
        product = dot(pair.left_grams, pair.right_grams)
        out.gram_cosine = product / np.sqrt(left_squares * right_squares)
        out.gram_containment = product / min(left_squares, right_squares)
        align_words(encoded, left, right, pair)
        sides.view(np.float64)[:] = 0
        add_word_features(encoded, left, right, pair, sides, out)
        add_field_features(encoded, left, right, pair, own_fields, similarities, out)
        out.objection = objection(encoded, left, right, pair, similarities, out)
