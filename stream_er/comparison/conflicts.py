"""Telling relatives apart.

Twins, or a father and son, agree on nearly everything, so any sum of evidence joins them. These
rules mark such a pair as a conflict: it goes to review, and no third record can bridge it.
"""

from typing import Any

from stream_er.comparison.alignment import Alignment, is_person_name
from stream_er.comparison.similarity import read_number
from stream_er.encoding.layout import DIGITS, Encoded
from stream_er.encoding.words import word_hash
from stream_er.kernels import Array, leaf
from stream_er.values import Kind

_GIVEN_NAME, _NAME, _BIRTH_DATE = int(Kind.GIVEN_NAME), int(Kind.NAME), int(Kind.BIRTH_DATE)
_ADDRESS, _EMAIL, _IDENTIFIER = int(Kind.ADDRESS), int(Kind.EMAIL), int(Kind.IDENTIFIER)
_SENIOR, _JUNIOR, _SECOND, _THIRD, _FOURTH = map(word_hash, ("sr", "jr", "ii", "iii", "iv"))
_GENERATION_YEARS = 15
_UNLIKE = 0.3
_ALIKE = 0.75


@leaf
def is_conflict(
    encoded: Encoded, left: Any, right: Any, pair: Alignment, similarities: Array
) -> bool:
    generations = _generation(encoded, left), _generation(encoded, right)
    if min(generations) > 0 and generations[0] != generations[1]:
        return True
    one_home = birth_dates_differ = False
    for i in range(left.value_count):
        kind, similarity = encoded.values[left.value + i].kind, similarities[i]
        if kind == _IDENTIFIER and similarity >= _ALIKE or kind == _EMAIL and similarity == 1:
            return False  # what is one person's own outranks a mistaken name or date
        one_home |= kind == _ADDRESS and similarity >= _ALIKE
        birth_dates_differ |= kind == _BIRTH_DATE and 0 <= similarity < 0.6
    years = _birth_year(encoded, left), _birth_year(encoded, right)
    if birth_dates_differ and min(years) > 0 and max(years) - min(years) >= _GENERATION_YEARS:
        return True
    if not one_home or _given_name_found(encoded, left, 0, pair) != 0:
        return False
    if _given_name_found(encoded, right, 1, pair) != 0:
        return False
    for i in range(left.value_count):
        if encoded.values[left.value + i].kind == _GIVEN_NAME and similarities[i] >= _UNLIKE:
            return False
    return True


@leaf
def _generation(encoded: Encoded, record: Any) -> int:
    for w in range(record.word, record.word + record.word_count):
        word = encoded.words[w]
        if is_person_name(encoded.values[record.value + word.value].kind):
            if word.hash == _SENIOR:
                return 1
            if word.hash in (_JUNIOR, _SECOND):
                return 2
            if word.hash in (_THIRD, _FOURTH):
                return 3 if word.hash == _THIRD else 4
    return 0


@leaf
def _birth_year(encoded: Encoded, record: Any) -> float:
    for v in range(record.value, record.value + record.value_count):
        value = encoded.values[v]
        word = encoded.words[record.word + value.word]
        if value.kind == _BIRTH_DATE and word.shape == DIGITS and word.length >= 4:
            return read_number(encoded.text, record.text + value.text, 4)
    return 0.0


@leaf
def _given_name_found(encoded: Encoded, record: Any, side: int, pair: Alignment) -> float:
    """The best likeness of a given name to any word of the other record, or -1 with no name."""
    best = -1.0
    for v in range(record.value, record.value + record.value_count):
        value = encoded.values[v]
        if value.kind == _GIVEN_NAME:
            for i in range(value.word, value.word + value.word_count):
                best = max(best, pair.likeness[side, i])
        elif value.kind == _NAME and value.word_count > 1:
            # A whole name may start with either part; the one that is not shared is the given one.
            last = value.word + value.word_count - 1
            best = max(best, min(pair.likeness[side, value.word], pair.likeness[side, last]))
    return best
