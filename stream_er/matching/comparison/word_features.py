"""Features that ignore which field a word stands in."""

from typing import Any

import numpy as np

from stream_er.encoding.layout import DIGITS, DIMENSIONS, MIXED, Encoded
from stream_er.kernels import Array, leaf
from stream_er.matching.comparison.alignment import Alignment
from stream_er.values import Kind

_TEXT, _ORGANISATION, _ADDRESS = int(Kind.TEXT), int(Kind.ORGANISATION), int(Kind.ADDRESS)
_CODE = int(Kind.CODE)
_COMMON_WORD_WEIGHT = 0.05

# The totals for one side of a pair.
SIDE = np.dtype(
    [
        (name, "f8")
        for name in (
            "weight",
            "squares",
            "exact_squares",
            "found",
            "shared",
            "rarest_shared",
            "unshared",
            "rarest_unshared",
            "shared_numbers",
            "unshared_numbers",
            "shared_codes",
            "unshared_codes",
        )
    ]
)


@leaf
def add_word_features(
    encoded: Encoded, left: Any, right: Any, pair: Alignment, sides: Array, out: Any
) -> None:
    """`sides` must be zeroed."""
    a, b = sides[0], sides[1]
    _total_side(encoded, left, right, 0, pair, a)
    _total_side(encoded, right, left, 1, pair, b)
    out.word_cosine = np.sqrt(a.exact_squares * b.exact_squares / (a.squares * b.squares))
    out.word_containment = max(a.found / a.weight, b.found / b.weight)
    out.word_coverage = min(a.found / a.weight, b.found / b.weight)
    out.fewer_words = np.log2(min(left.word_count, right.word_count))
    out.shared_rarity = min(a.shared, b.shared)
    out.rarest_shared = min(a.rarest_shared, b.rarest_shared)
    out.unshared_less = min(a.unshared, b.unshared)
    out.unshared_more = max(a.unshared, b.unshared)
    out.rarest_unshared = min(a.rarest_unshared, b.rarest_unshared)
    out.shared_numbers = min(a.shared_numbers, b.shared_numbers)
    out.unshared_numbers = min(a.unshared_numbers, b.unshared_numbers)
    out.shared_codes = max(a.shared_codes, b.shared_codes)
    out.unshared_codes = min(a.unshared_codes, b.unshared_codes)
    product = 0
    for d in range(DIMENSIONS):
        product += left.embedding[d] * right.embedding[d]
    out.embedding_cosine = product / 127**2


@leaf
def _total_side(
    encoded: Encoded, record: Any, other: Any, side: int, pair: Alignment, total: Any
) -> None:
    facing = other.value
    for v in range(record.value, record.value + record.value_count):
        value = encoded.values[v]
        last = other.value + other.value_count - 1
        while facing < last and encoded.values[facing].field < value.field:
            facing += 1
        comparable = encoded.values[facing].field == value.field
        is_text = value.kind in (_TEXT, _ORGANISATION, _ADDRESS, _CODE)
        for i in range(value.word, value.word + value.word_count):
            word = encoded.words[record.word + i]
            if word.repeated:
                continue
            likeness = pair.likeness[side, i]
            rarity = word.rarity * value.damping
            weight = rarity + _COMMON_WORD_WEIGHT * value.damping
            shared = pair.rarity[side, i] * value.damping * likeness**2
            unshared = rarity * (1 - likeness)
            total.weight += weight
            total.squares += weight**2
            total.exact_squares += weight**2 * (likeness == 1)
            total.found += weight * likeness
            total.shared += shared
            total.rarest_shared = max(total.rarest_shared, shared)
            if comparable:
                total.unshared += unshared
                total.rarest_unshared = max(total.rarest_unshared, unshared)
            if is_text and word.shape == DIGITS:
                total.shared_numbers += shared * (likeness >= 0.9)
                total.unshared_numbers += value.damping * (likeness < 0.9) * comparable
            elif is_text and word.shape == MIXED:
                total.shared_codes = max(total.shared_codes, word.rarity * (likeness >= 0.9))
                total.unshared_codes = max(total.unshared_codes, rarity * (likeness < 0.9))
