"""Telling look-alikes apart.

Twins, or a father and son, agree on nearly everything, so any sum of evidence joins them. So do
`Enterprise Tiling` and `The Tiling Co`. These rules mark such a pair as a conflict: it goes to
review, and no third record can bridge it.
"""

from typing import Any

from stream_er.comparison.alignment import Alignment, is_person_name
from stream_er.comparison.similarity import read_number
from stream_er.comparison.spelling import edit_distance, is_nickname
from stream_er.encoding.layout import DIGITS, Encoded
from stream_er.encoding.words import word_hash
from stream_er.kernels import Array, leaf
from stream_er.values import Kind

_GIVEN_NAME, _SURNAME, _NAME = int(Kind.GIVEN_NAME), int(Kind.SURNAME), int(Kind.NAME)
_BIRTH_DATE, _ADDRESS, _PHONE = int(Kind.BIRTH_DATE), int(Kind.ADDRESS), int(Kind.PHONE)
_EMAIL, _IDENTIFIER, _ORGANISATION = int(Kind.EMAIL), int(Kind.IDENTIFIER), int(Kind.ORGANISATION)
_SENIOR, _JUNIOR, _SECOND, _THIRD, _FOURTH = map(word_hash, ("sr", "jr", "ii", "iii", "iv"))
_GENERATION_YEARS = 15
_ALIKE = 0.75  # a similarity that one slip leaves
_UNLIKE = 0.55  # one that two do not


@leaf
def is_conflict(
    encoded: Encoded, left: Any, right: Any, pair: Alignment, similarities: Array
) -> bool:
    generations = _generation(encoded, left), _generation(encoded, right)
    if min(generations) > 0 and generations[0] != generations[1]:
        return True
    if _only_a_trade_in_common(encoded, left, right, pair, similarities):
        return True
    one_home = one_email = has_more_than_names = False
    births = -1.0
    for i in range(left.value_count):
        kind, similarity = encoded.values[left.value + i].kind, similarities[i]
        if kind == _IDENTIFIER and similarity > _UNLIKE:
            return False  # what is one person's own outranks a mistaken name or date
        has_more_than_names |= similarity >= 0 and not is_person_name(kind)
        one_home |= kind in (_ADDRESS, _PHONE) and similarity >= _ALIKE
        one_email |= kind == _EMAIL and similarity == 1
        births = max(births, similarity) if kind == _BIRTH_DATE else births
    if not has_more_than_names:
        return _has_own_surname(encoded, left, 0, pair) and _has_own_surname(
            encoded, right, 1, pair
        )
    a, b = _own_name(encoded, left, 0, pair), _own_name(encoded, right, 1, pair)
    two_names = min(a, b) >= 0 and _are_two_names(encoded, left, a, right, b, pair)
    if one_email:  # families share one too, so it excuses a name or a date but not both
        return two_names and births < _ALIKE
    years = _birth_year(encoded, left), _birth_year(encoded, right)
    far_apart = min(years) > 0 and max(years) - min(years) >= _GENERATION_YEARS
    return far_apart and 0 <= births < 0.6 or one_home and two_names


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
def _own_name(encoded: Encoded, record: Any, side: int, pair: Alignment) -> int:
    """The given name's word, if the other record lacks it yet shares the surname. Else -1."""
    given, shares_surname = -1, False
    for v in range(record.value, record.value + record.value_count):
        value = encoded.values[v]
        first, last = value.word + 0, value.word + value.word_count - 1
        if value.kind == _GIVEN_NAME:
            if pair.likeness[side, first] > 0:
                return -1
            given = first
        elif value.kind == _SURNAME:
            shares_surname |= max(pair.likeness[side, first], pair.likeness[side, last]) > 0
        elif value.kind == _NAME and pair.likeness[side, first] == 0 < pair.likeness[side, last]:
            return first
    return given if shares_surname else -1


@leaf
def _has_own_surname(encoded: Encoded, record: Any, side: int, pair: Alignment) -> bool:
    for v in range(record.value, record.value + record.value_count):
        value = encoded.values[v]
        if value.kind == _SURNAME or value.kind == _NAME and value.word_count > 1:
            return bool(pair.likeness[side, value.word + value.word_count - 1] == 0)
    return False


@leaf
def _are_two_names(
    encoded: Encoded, left: Any, a: int, right: Any, b: int, pair: Alignment
) -> bool:
    """False if one could be the other, shortened or badly mistyped."""
    x, y = encoded.words[left.word + a], encoded.words[right.word + b]
    x_start, y_start = left.text + x.text, right.text + y.text
    edits = edit_distance(encoded.text, x_start, x.length, y_start, y.length, pair.masks)
    if is_nickname(pair.nicknames, x.hash, x.hash) and is_nickname(pair.nicknames, y.hash, y.hash):
        return edits > 1
    if min(x.length, y.length) < 3 or (x.letter_set | y.letter_set) in (x.letter_set, y.letter_set):
        return False
    return edits > 2 and 2 * edits > max(x.length, y.length)


@leaf
def _only_a_trade_in_common(
    encoded: Encoded, left: Any, right: Any, pair: Alignment, similarities: Array
) -> bool:
    """Whether one firm's whole name is a later word of the other's, and nothing else joins them."""
    found = False
    for i in range(left.value_count):
        a = encoded.values[left.value + i]
        if a.kind in (_ADDRESS, _PHONE, _EMAIL, _IDENTIFIER) and similarities[i] >= _ALIKE:
            return False
        for v in range(right.value, right.value + right.value_count * (a.kind == _ORGANISATION)):
            b = encoded.values[v]
            if b.field == a.field and min(a.word_count, b.word_count) == 1:
                firsts = pair.likeness[0, a.word], pair.likeness[1, b.word]
                found |= min(firsts) == 0 and max(firsts) == 1
    return found
