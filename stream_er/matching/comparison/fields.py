"""The features of one field of a pair."""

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
_NOT_EXACT = 0.95  # the most that differing values get
_NEUTRAL = 0.5  # the similarity that neither agrees nor disagrees
_LONGEST_NUMBER = 15  # digits that a float holds


@leaf
def squash(total: float) -> float:
    """Near log(1 + total) up to 10, and cheaper. It stays below 4."""
    return total / (1 + total / 4) if total > 0 else 0.0


@leaf
def compare_values(
    encoded: Encoded,
    left: Any,
    a: Any,
    right: Any,
    b: Any,
    pair: Alignment,
    tallies: Array,
    out: Any,
) -> None:
    """For two values of one field, whose words are in `tallies`."""
    x, y = tallies[0], tallies[1]
    _describe(a, b, x, y, out)
    is_equal, are_abroad = a.hash == b.hash, False
    if a.kind == _PHONE and not is_equal:
        ours, theirs = (
            _read_phones(encoded, left, a, 0, pair),
            _read_phones(encoded, right, b, 1, pair),
        )
        are_abroad = ours[1] and theirs[1]
        is_equal = (ours[0] or theirs[0]) and not are_abroad
    if is_equal:
        out.equal = out.similarity = out.spelling = out.containment = out.coverage = 1
        out.agreement = min(a.rarity, b.rarity)
        return
    _compare_words(x, y, out)
    out.first_word_less = 1 - max(pair.likeness[0, a.word], pair.likeness[1, b.word])
    out.real_values = 1 - max(a.rarity, b.rarity)
    out.numbers_differ = min(x.digits, y.digits) > 0 and x.number_order != y.number_order
    _compare_spellings(encoded, left, a, right, b, pair, out)
    if are_abroad:
        out.similarity = out.spelling = out.containment = out.coverage = 0
        out.shared_rarity = out.shared_numbers = out.ends_differ = 0
        out.unshared_less = out.unshared_more = out.first_word_less = out.early_words = 1
        out.edits = squash(a.length / 2)
    out.agreement = min(a.rarity, b.rarity) * max(0.0, out.similarity - _NEUTRAL) / (1 - _NEUTRAL)


@leaf
def compare_unpaired(value: Any, side: int, pair: Alignment, tally: Any, out: Any) -> None:
    """For a value whose field the other record lacks."""
    _describe(value, value, tally, tally, out)
    _compare_words(tally, tally, out)
    out.unpaired, out.first_word_less = 1, 1 - pair.likeness[side, value.word]
    out.similarity = min(out.coverage, _NOT_EXACT)
    out.agreement = value.rarity * max(0.0, out.coverage - _NEUTRAL) / (1 - _NEUTRAL)


@leaf
def _describe(a: Any, b: Any, x: Any, y: Any, out: Any) -> None:
    out.words = squash(min(a.word_count, b.word_count) / 3)
    out.letters = squash(min(a.length, b.length) / 10)
    out.digit_share = (x.digits + y.digits) / (a.word_count + b.word_count)
    out.shared_rarity = squash(min(x.shared, y.shared))
    out.shared_numbers = squash(min(x.shared_numbers, y.shared_numbers))
    out.shared_codes = max(x.shared_codes, y.shared_codes)


@leaf
def _compare_words(x: Any, y: Any, out: Any) -> None:
    out.containment = max(x.found / x.weight, y.found / y.weight)
    out.coverage = min(x.found / x.weight, y.found / y.weight)
    out.unshared_less = squash(min(x.unshared, y.unshared))
    out.unshared_more = squash(max(x.unshared, y.unshared))
    out.missing_less = squash(min(x.missing, y.missing))
    out.missing_more = squash(max(x.missing, y.missing))
    out.contrast_less, out.contrast_more = min(x.contrast, y.contrast), max(x.contrast, y.contrast)
    out.numbers_less = squash(min(x.numbers, y.numbers))
    out.numbers_more = squash(max(x.numbers, y.numbers))
    out.codes_less = min(x.codes, y.codes)
    out.marks_less = squash(min(x.marks, y.marks))
    out.initials_less = squash(min(x.initials, y.initials))
    out.given_names_less = squash(min(x.given_names, y.given_names))
    out.gap_less = squash(min(x.gap, y.gap) / 2)
    out.early_words = x.early + y.early
    out.real_words = min(x.real, y.real)


@leaf
def _read_phones(
    encoded: Encoded, record: Any, value: Any, side: int, pair: Alignment
) -> tuple[bool, bool]:
    """Whether the other record has one of these numbers, and whether it lacks their country.

    People have several phones, and type one under `mobile` today and `home` tomorrow.
    """
    is_shared = is_foreign = False
    for i in range(value.word, value.word + value.word_count):
        is_country = encoded.text[record.text + encoded.words[record.word + i].text] == ord("+")
        is_shared |= not is_country and pair.likeness[side, i] == 1
        is_foreign |= is_country and pair.likeness[side, i] < 1
    return is_shared, is_foreign


@leaf
def _compare_spellings(
    encoded: Encoded, left: Any, a: Any, right: Any, b: Any, pair: Alignment, out: Any
) -> None:
    text, a_start, b_start = encoded.text, left.text + a.text, right.text + b.text
    a_word, b_word = encoded.words[left.word + a.word], encoded.words[right.word + b.word]
    a_length, b_length = np.int64(a.length), np.int64(b.length)
    is_one_word = a.word_count == b.word_count == 1
    if a.kind in (_EMAIL, _PHONE):  # a shared provider or country says nothing
        is_one_word = a.kind == _PHONE
        a_length, b_length = np.int64(a_word.length), np.int64(b_word.length)
    longer = max(a_length, b_length)
    edits = longer * (1 - out.coverage)
    if longer <= MAX_EDIT_LENGTH:
        edits = edit_distance(text, a_start, int(a_length), b_start, int(b_length), pair.masks)
    out.edits = squash(edits / 2)
    out.spelling = out.similarity = min(_NOT_EXACT, max(0.0, 1 - 1.5 * edits / longer))
    if is_one_word and a_word.shape & b_word.shape & DIGITS:
        is_long = a_length == b_length and longer > 3
        out.ends_differ = is_long and same_letters(text, a_start, b_start, int(longer) - 2)
        if a_word.shape == b_word.shape == DIGITS and longer <= _LONGEST_NUMBER:
            _compare_numbers(text, a.kind, a_start, int(a_length), b_start, int(b_length), out)
    elif a.kind != _EMAIL:
        # One name often leaves out a middle name that the other has.
        lean = 0.75 if is_person_name(a.kind) else 0.5
        found = lean * out.containment + (1 - lean) * out.coverage
        out.similarity = max(out.spelling, min(found, _NOT_EXACT))


@leaf
def _compare_numbers(
    text: Array, kind: int, a: int, a_length: int, b: int, b_length: int, out: Any
) -> None:
    x, y = read_number(text, a, a_length), read_number(text, b, b_length)
    shorter = min(a_length, b_length)
    if kind in (_DATE, _BIRTH_DATE):
        if same_letters(text, a, b, shorter):  # a year, against a day in it
            out.similarity = 0.7
            return
        if shorter == 8 and _day_and_month_swapped(text, a, b):
            out.similarity = 0.9
        out.distance = np.log10(1 + abs(_days(x, a_length) - _days(y, b_length))) / 2
    elif kind == _COORDINATE:
        out.similarity = _NOT_EXACT / (1 + ((abs(x - y) - 1) / _NEAR) ** 2)
        out.distance = np.log10(1 + abs(x - y)) / 2
    elif kind == _NUMBER:
        ratio = min(abs(x), abs(y)) / max(abs(x), abs(y), 1e-30) if x * y > 0 else 0.0
        out.similarity, out.distance = 0.8 * ratio**2, np.log10(101 - 100 * ratio)
    elif kind == _PHONE and shorter >= 7:
        lacks_area_code = same_letters(
            text, a + a_length - shorter, b + b_length - shorter, shorter
        )
        out.similarity = _NOT_EXACT if lacks_area_code else out.similarity


@leaf
def _days(date: float, digits: int) -> float:
    """Roughly, from a date written as yyyy, yyyymm or yyyymmdd."""
    date *= 10_000 if digits <= 4 else 100 if digits <= 6 else 1
    return date // 10_000 * 372 + date // 100 % 100 * 31 + date % 100


@leaf
def _day_and_month_swapped(text: Array, a: int, b: int) -> bool:
    return (
        same_letters(text, a, b, 4)
        and same_letters(text, a + 4, b + 6, 2)
        and same_letters(text, a + 6, b + 4, 2)
    )


@leaf
def read_number(text: Array, start: int, length: int) -> float:
    number, scale, is_negative = 0.0, 0.0, text[start] == ord("-")
    for at in range(start + is_negative, start + length):
        if text[at] == ord("."):
            scale = 1.0
        else:
            number = number * 10 + (text[at] - ord("0"))
            scale *= 10
    return (-number if is_negative else number) / max(scale, 1.0)
