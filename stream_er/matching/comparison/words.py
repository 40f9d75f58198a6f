"""Adding up, for one value, what the other record has of its words and what it lacks."""

from typing import Any

import numpy as np

from stream_er.encoding.layout import DIGITS, LETTERS, MIXED, Encoded
from stream_er.kernels import combine, leaf
from stream_er.matching.comparison.alignment import Alignment
from stream_er.matching.comparison.spelling import is_given_name

_COMMON_WORD_WEIGHT = 0.1
_FOUND, _EXACT = 0.5, 0.9  # likenesses; the second also takes in words joined up or apart
_MARK_LENGTH = 3
_EARLINESS = 0.7  # of each word, against the one before

TALLY = np.dtype(
    [
        (name, "f8")
        for name in (
            "weight",
            "found",
            "squares",
            "exact_squares",
            "shared",
            "rarest_shared",
            "unshared",
            "missing",
            "contrast",
            "shared_numbers",
            "numbers",
            "number_order",
            "shared_codes",
            "codes",
            "marks",
            "initials",
            "given_names",
            "gap",
            "early",
            "real",
            "digits",
        )
    ]
)
TALLY_LENGTH = TALLY.itemsize // 8


@leaf
def tally_words(
    encoded: Encoded, record: Any, value: Any, side: int, pair: Alignment, tally: Any
) -> None:
    """`tally` must be zeroed."""
    gap, earliness, order = 0.0, 1 - _EARLINESS, 0
    for i in range(value.word, value.word + value.word_count):
        word, likeness = encoded.words[record.word + i], pair.likeness[side, i]
        weight = word.rarity + _COMMON_WORD_WEIGHT
        tally.weight += weight
        tally.found += weight * likeness
        tally.squares += weight**2
        tally.exact_squares += weight**2 * (likeness == 1)
        if likeness > 0:
            shared = pair.rarity[side, i] * likeness**2
            tally.shared += shared
            tally.rarest_shared = max(tally.rarest_shared, shared)
        if word.shape & DIGITS:
            tally.digits += 1
            order = combine(order, word.hash)
            if likeness >= _EXACT and word.shape == MIXED:
                tally.shared_codes = max(tally.shared_codes, word.rarity)
            elif likeness >= _EXACT:
                tally.shared_numbers += word.rarity
        if likeness < 1:
            _tally_inexact(word, likeness, pair, tally)
            tally.early += earliness * (1 - likeness)
        gap = gap + 1 if likeness < _FOUND else 0
        tally.gap = max(tally.gap, gap)
        earliness *= _EARLINESS
    tally.number_order = order


@leaf
def _tally_inexact(word: Any, likeness: float, pair: Alignment, tally: Any) -> None:
    tally.unshared += word.rarity * (1 - likeness)
    tally.missing += likeness < _FOUND
    if likeness >= _FOUND:
        tally.real = max(tally.real, 1 - word.rarity)
    if likeness >= _EXACT and word.shape != LETTERS:
        return
    tally.contrast = max(tally.contrast, word.contrast / 100)
    tally.numbers += word.shape == DIGITS
    if word.shape == MIXED:
        tally.codes = max(tally.codes, 0.3 + word.rarity)
    elif word.shape == LETTERS:
        tally.marks += word.length <= _MARK_LENGTH
        tally.initials += word.length == 1 and likeness == 0
        tally.given_names += likeness < 0.85 and is_given_name(pair.nicknames, word.hash)
