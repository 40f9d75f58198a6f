"""Objections to a pair of people: relatives, housemates and colleagues agree on nearly all."""

import zlib
from typing import Any

from stream_er.encoding.layout import DIGITS, Encoded
from stream_er.encoding.words import word_hash
from stream_er.kernels import Array, leaf
from stream_er.matching.comparison.alignment import Alignment, is_person_name
from stream_er.matching.comparison.similarity import ALIKE, read_number
from stream_er.matching.comparison.spelling import edit_distance, is_nickname
from stream_er.matching.comparison.vector import CONFLICT, DOUBT, NO_OBJECTION
from stream_er.values import Kind

_GIVEN_NAME, _SURNAME, _NAME = int(Kind.GIVEN_NAME), int(Kind.SURNAME), int(Kind.NAME)
_BIRTH_DATE, _ADDRESS, _PHONE = int(Kind.BIRTH_DATE), int(Kind.ADDRESS), int(Kind.PHONE)
_EMAIL, _IDENTIFIER = int(Kind.EMAIL), int(Kind.IDENTIFIER)
_SENIOR, _JUNIOR, _SECOND, _THIRD, _FOURTH = map(word_hash, ("sr", "jr", "ii", "iii", "iv"))
_OWN_NAME = zlib.crc32(b"name")  # the record's, and not that of a contact or a director
_GENERATION_YEARS = 15
_UNLIKE = 0.55  # a similarity that two slips do not leave


@leaf
def objection_as_people(
    encoded: Encoded, left: Any, right: Any, pair: Alignment, similarities: Array
) -> int:
    generations = _generation(encoded, left), _generation(encoded, right)
    if min(generations) > 0 and generations[0] != generations[1]:
        return CONFLICT
    one_home = has_more_than_names = False
    births = emails = -1.0
    for i in range(left.value_count):
        kind, similarity = encoded.values[left.value + i].kind, similarities[i]
        if kind == _IDENTIFIER and similarity > _UNLIKE:
            return NO_OBJECTION  # what is one person's own outranks a mistaken name or date
        has_more_than_names |= similarity >= 0 and not is_person_name(kind)
        one_home |= kind in (_ADDRESS, _PHONE) and similarity >= ALIKE
        emails = max(emails, similarity) if kind == _EMAIL else emails
        births = max(births, similarity) if kind == _BIRTH_DATE else births
    two_names = two_real_names = False
    a, b = _given_name(encoded, left), _given_name(encoded, right)
    if min(a, b) >= 0:
        x, y = encoded.words[left.word + a], encoded.words[right.word + b]
        is_found = max(pair.likeness[0, a], pair.likeness[1, b])
        two_names = is_found == 0 and _are_unlike(encoded.text, left, x, right, y, pair)
        two_real_names = is_found < 1 and _are_real_names(x, y, pair)
    if emails == 1:  # families and offices share one, so it excuses a date but not a name
        return CONFLICT if two_names else NO_OBJECTION
    years = _birth_year(encoded, left), _birth_year(encoded, right)
    if min(years) > 0 and max(years) - min(years) >= _GENERATION_YEARS and 0 <= births < 0.6:
        return CONFLICT
    if one_home and (two_names or two_real_names and emails >= 0):
        return CONFLICT
    if not has_more_than_names:
        if _has_own_surname(encoded, left, 0, pair) and _has_own_surname(encoded, right, 1, pair):
            return CONFLICT
        return DOUBT if two_names or two_real_names else NO_OBJECTION
    return DOUBT if two_names and emails < ALIKE else NO_OBJECTION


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
def _given_name(encoded: Encoded, record: Any) -> int:
    """The place of its first word, or -1."""
    for v in range(record.value, record.value + record.value_count):
        value = encoded.values[v]
        is_whole_name = value.kind == _NAME and value.field == _OWN_NAME and value.word_count > 1
        if value.kind == _GIVEN_NAME or is_whole_name:
            return value.word
    return -1


@leaf
def _has_own_surname(encoded: Encoded, record: Any, side: int, pair: Alignment) -> bool:
    for v in range(record.value, record.value + record.value_count):
        value = encoded.values[v]
        if value.kind == _SURNAME or value.kind == _NAME and value.word_count > 1:
            return bool(pair.likeness[side, value.word + value.word_count - 1] == 0)
    return False


@leaf
def _is_known(word: Any, pair: Alignment) -> bool:
    return is_nickname(pair.nicknames, word.hash, word.hash)


@leaf
def _are_real_names(x: Any, y: Any, pair: Alignment) -> bool:
    """Such as Mario and Maria, which may be a slip but are as likely two people."""
    is_known = _is_known(x, pair) and _is_known(y, pair) and min(x.length, y.length) > 3
    return is_known and not is_nickname(pair.nicknames, x.hash, y.hash)


@leaf
def _are_unlike(text: Array, left: Any, x: Any, right: Any, y: Any, pair: Alignment) -> bool:
    """False if one name could be the other, shortened or badly mistyped."""
    x_start, y_start = left.text + x.text, right.text + y.text
    edits = edit_distance(text, x_start, x.length, y_start, y.length, pair.masks)
    if _is_known(x, pair) and _is_known(y, pair):
        return edits > 1
    if min(x.length, y.length) < 3 or (x.letter_set | y.letter_set) in (x.letter_set, y.letter_set):
        return False
    return edits > 2 and edits >= 0.6 * max(x.length, y.length)
