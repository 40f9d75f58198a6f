"""Features of a pair of people. Relatives and housemates agree on nearly everything else."""

from typing import Any

from stream_er.encoding.layout import DIGITS, Encoded
from stream_er.encoding.words import word_hash
from stream_er.kernels import Array, leaf
from stream_er.matching.comparison.alignment import Alignment
from stream_er.matching.comparison.fields import read_number, squash
from stream_er.matching.comparison.spelling import edit_distance, is_given_name, is_nickname
from stream_er.values import Kind

_GIVEN_NAME, _SURNAME, _NAME = int(Kind.GIVEN_NAME), int(Kind.SURNAME), int(Kind.NAME)
_BIRTH_DATE = int(Kind.BIRTH_DATE)
_SENIOR, _JUNIOR, _SECOND, _THIRD, _FOURTH = map(word_hash, ("sr", "jr", "ii", "iii", "iv"))
_SHORT_VALUE = 30  # words; in a longer text, a numeral is about something else


@leaf
def compare_people(encoded: Encoded, left: Any, right: Any, pair: Alignment, out: Any) -> None:
    generations = _generation(encoded, left), _generation(encoded, right)
    if generations[0] != generations[1]:
        out.generation_differs = min(generations) > 0
        out.generation_missing = 1
    years = _birth_year(encoded, left), _birth_year(encoded, right)
    if min(years) > 0:
        out.birth_years_apart = squash((max(years) - min(years)) / 10)
    a, b = _name_word(encoded, left, _GIVEN_NAME), _name_word(encoded, right, _GIVEN_NAME)
    if min(a, b) >= 0:
        x, y = encoded.words[left.word + a], encoded.words[right.word + b]
        likeness = out.given_name_agrees = max(pair.likeness[0, a], pair.likeness[1, b])
        if likeness == 0:
            out.given_name_differs = _unlikeness(encoded.text, left, x, right, y, pair)
        are_real = is_given_name(pair.nicknames, x.hash) and is_given_name(pair.nicknames, y.hash)
        if likeness < 1 and not is_nickname(pair.nicknames, x.hash, y.hash):
            out.given_names_real = are_real
    a, b = _name_word(encoded, left, _SURNAME), _name_word(encoded, right, _SURNAME)
    if min(a, b) >= 0:
        x, y = encoded.words[left.word + a], encoded.words[right.word + b]
        likeness = out.surname_agrees = max(pair.likeness[0, a], pair.likeness[1, b])
        if likeness == 0:
            out.surname_differs = _unlikeness(encoded.text, left, x, right, y, pair)


@leaf
def _generation(encoded: Encoded, record: Any) -> int:
    for w in range(record.word, record.word + record.word_count):
        word = encoded.words[w]
        if (
            word.length <= 3
            and encoded.values[record.value + word.value].word_count <= _SHORT_VALUE
        ):
            generation = _generation_of(word.hash)
            if generation:
                return generation
    return 0


@leaf
def _generation_of(word: int) -> int:
    is_second = word in (_JUNIOR, _SECOND)
    return (word == _SENIOR) + 2 * is_second + 3 * (word == _THIRD) + 4 * (word == _FOURTH)


@leaf
def _birth_year(encoded: Encoded, record: Any) -> float:
    for v in range(record.value, record.value + record.value_count):
        value = encoded.values[v]
        word = encoded.words[record.word + value.word]
        if value.kind == _BIRTH_DATE and word.shape == DIGITS and word.length >= 4:
            return read_number(encoded.text, record.text + value.text, 4)
    return 0.0


@leaf
def _name_word(encoded: Encoded, record: Any, part: int) -> int:
    """The place of the given name or the surname, or -1. The field with the lowest slot has it."""
    place, lowest = -1, 1 << 15
    for v in range(record.value, record.value + record.value_count):
        value = encoded.values[v]
        is_whole_name = value.kind == _NAME and value.word_count > 1
        if (value.kind == part or is_whole_name) and value.slot < lowest:
            place, lowest = value.word + 0, value.slot + 0
            if part == _SURNAME:
                place += value.word_count - 1
                if place > value.word and _generation_of(encoded.words[record.word + place].hash):
                    place -= 1
    return place


@leaf
def _unlikeness(text: Array, left: Any, x: Any, right: Any, y: Any, pair: Alignment) -> float:
    """Under 1 if one name could be the other, badly mistyped."""
    edits = edit_distance(
        text, left.text + x.text, x.length, right.text + y.text, y.length, pair.masks
    )
    return edits / max(x.length, y.length)
