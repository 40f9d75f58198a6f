"""How alike a pair's two values of one field are, from 0 to 1, by the field's kind."""

from typing import Any

import numpy as np

from stream_er.encoding.layout import DIGITS, Encoded
from stream_er.kernels import Array, leaf
from stream_er.matching.comparison.alignment import Alignment, is_person_name
from stream_er.matching.comparison.spelling import MAX_EDIT_LENGTH, edit_distance, same_letters
from stream_er.values import Kind

_DATE, _BIRTH_DATE, _PHONE = int(Kind.DATE), int(Kind.BIRTH_DATE), int(Kind.PHONE)
_EMAIL, _NUMBER, _COORDINATE = int(Kind.EMAIL), int(Kind.NUMBER), int(Kind.COORDINATE)
_NEAR = 4  # thousandths of a degree, about 400 m
ALIKE = 0.75  # about what one slip leaves
NOT_EXACT = 0.95  # the most that differing values get


@leaf
def value_similarity(
    encoded: Encoded, left: Any, a: Any, right: Any, b: Any, pair: Alignment
) -> float:
    if a.hash == b.hash:
        return 1.0
    text, masks = encoded.text, pair.masks
    a_start, b_start = left.text + a.text, right.text + b.text
    a_word, b_word = encoded.words[left.word + a.word], encoded.words[right.word + b.word]
    if a.kind == _EMAIL:  # a shared provider says nothing
        return _spelled_alike(text, a_start, a_word.length, b_start, b_word.length, masks)
    spelled = _spelled_alike(text, a_start, a.length, b_start, b.length, masks)
    if a.word_count == b.word_count == 1 and a_word.shape == b_word.shape == DIGITS:
        shorter = np.int64(min(a.length, b.length))
        if a.kind in (_DATE, _BIRTH_DATE):
            if same_letters(text, a_start, b_start, int(shorter)):
                return 0.7  # a year, against a day in it
            if shorter == 8 and _day_and_month_swapped(text, a_start, b_start):
                return 0.9
        elif a.kind == _PHONE and shorter >= 7:
            a_tail, b_tail = a_start + a.length - shorter, b_start + b.length - shorter
            if same_letters(text, a_tail, b_tail, int(shorter)):
                return NOT_EXACT  # one lacks the area code
        elif a.kind in (_NUMBER, _COORDINATE):
            x, y = read_number(text, a_start, a.length), read_number(text, b_start, b.length)
            if a.kind == _COORDINATE:
                return NOT_EXACT / (1 + ((abs(x - y) - 1) / _NEAR) ** 2)
            return 0.8 * (min(x, y) / max(x, y, 1e-30)) ** 2
        return spelled
    a_found, a_total = found_rarity(encoded, left, a, 0, pair)
    b_found, b_total = found_rarity(encoded, right, b, 1, pair)
    a_found, b_found = a_found / a_total, b_found / b_total
    # One name often leaves out a middle name that the other has.
    lean = 0.75 if is_person_name(a.kind) else 0.5
    found = lean * max(a_found, b_found) + (1 - lean) * min(a_found, b_found)
    return max(spelled, min(found, NOT_EXACT))


@leaf
def _spelled_alike(
    text: Array, a: int, a_length: int, b: int, b_length: int, masks: Array
) -> float:
    longer = max(a_length, b_length)
    if longer > MAX_EDIT_LENGTH:
        return 0.0
    edits = edit_distance(text, a, a_length, b, b_length, masks)
    return min(NOT_EXACT, max(0.0, 1 - 1.5 * edits / longer))


@leaf
def found_rarity(
    encoded: Encoded, record: Any, value: Any, side: int, pair: Alignment
) -> tuple[float, float]:
    """The weight of a value's words that the other record has anywhere, and of them all."""
    found = total = 0.0
    for i in range(value.word, value.word + value.word_count):
        weight = 0.1 + encoded.words[record.word + i].rarity
        found += weight * pair.likeness[side, i]
        total += weight
    return found, total


@leaf
def _day_and_month_swapped(text: Array, a: int, b: int) -> bool:
    return (
        same_letters(text, a, b, 4)
        and same_letters(text, a + 4, b + 6, 2)
        and same_letters(text, a + 6, b + 4, 2)
    )


@leaf
def read_number(text: Array, start: int, length: int) -> float:
    number, scale = 0.0, 0.0
    for at in range(start, start + length):
        if text[at] == ord("."):
            scale = 1.0
        else:
            number = number * 10 + (text[at] - ord("0"))
            scale *= 10
    return number / max(scale, 1.0)
