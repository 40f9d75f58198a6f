"""Finding, for each word of a pair, its best counterpart in the other record."""

from typing import Any, NamedTuple

import numpy as np

from stream_er.encoding.grams import Grams, gram_of
from stream_er.encoding.layout import DIGITS, LETTERS, MAX_WORDS, Encoded
from stream_er.encoding.lookup import Lookup
from stream_er.kernels import Array, bit_count, leaf
from stream_er.matching.comparison.spelling import (
    edit_distance,
    is_contraction,
    is_given_name,
    is_nickname,
    nicknames,
    same_letters,
)
from stream_er.values import Kind

_GIVEN_NAME, _NAME = int(Kind.GIVEN_NAME), int(Kind.NAME)
# A shorter word in another field is more often chance than a misplaced value.
_MIN_STRAY_LENGTH = 3
_MAX_INITIALS, _MAX_CONTRACTION = 6, 4
_SPELLED_WORDS, _INITIALLED_WORDS = 48, 20  # of a value
_STRANGERS, _ONE_FIELD, _NAMES = range(3)  # how the fields of two words are related


class Alignment(NamedTuple):
    """What is known of the pair in hand. The first index of an array is the side, 0 or 1."""

    likeness: Array  # of each word to its best counterpart, from 0 to 1
    rarity: Array  # the lesser of the two words'
    unmatched: Array  # room to list the right record's words
    # The right record's words, from 1, chained by their hashes' low bits.
    last_with: Array
    earlier: Array
    masks: Array
    nicknames: Lookup


def empty_alignment() -> Alignment:
    likeness, rarity = np.zeros((2, 2, MAX_WORDS), np.float32)
    masks = np.zeros(128, np.int64)
    unmatched, last_with, earlier = np.zeros((3, MAX_WORDS), np.int64)
    return Alignment(likeness, rarity, unmatched, last_with, earlier, masks, nicknames())


@leaf
def is_person_name(kind: int) -> bool:
    return _GIVEN_NAME <= kind <= _NAME


@leaf
def align_words(
    encoded: Encoded, left: Any, right: Any, grams: tuple[Grams, Grams], pair: Alignment
) -> None:
    """Fill `pair.likeness` and `pair.rarity`. `grams` are those of the two records."""
    words, likeness = encoded.words, pair.likeness
    for j in range(right.word_count):
        bucket = words[right.word + j].hash % MAX_WORDS
        likeness[1, j], pair.earlier[j], pair.last_with[bucket] = 0, pair.last_with[bucket], j + 1
    for i in range(left.word_count):
        a, likeness[0, i] = words[left.word + i], 0
        j = pair.last_with[a.hash % MAX_WORDS] - 1
        while j >= 0:
            b = words[np.uint64(right.word + j)]
            if a.hash == b.hash:
                is_stray = min(a.length, b.length) < _MIN_STRAY_LENGTH
                if not is_stray or _kinship(encoded, left, a, right, b) != _STRANGERS:
                    _credit(pair, i, j, 1.0, min(a.rarity, b.rarity))
            j = pair.earlier[j] - 1
    unmatched = 0
    for j in range(right.word_count):
        pair.last_with[words[right.word + j].hash % MAX_WORDS] = 0
        pair.unmatched[unmatched] = j
        unmatched += (likeness[1, j] < 1) & _may_be_misspelled(encoded, right, j)
    for i in range(left.word_count):
        if likeness[0, i] < 1 and _may_be_misspelled(encoded, left, i):
            _find_near_spellings(encoded, left, i, right, unmatched, pair)
    _find_inside(encoded, left, 0, grams[1], pair)
    _find_inside(encoded, right, 1, grams[0], pair)
    _find_initials(encoded, left, right, 0, pair)
    _find_initials(encoded, right, left, 1, pair)
    _count_numbers_once(encoded, left, right, 0, pair)
    _count_numbers_once(encoded, right, left, 1, pair)


@leaf
def _count_numbers_once(
    encoded: Encoded, record: Any, other: Any, side: int, pair: Alignment
) -> None:
    """In `Unit 26, 26 High St`, one 26 of the other record does not stand for both."""
    for i in range(record.word_count):
        word = encoded.words[record.word + i]
        if word.repeated and word.shape == DIGITS and pair.likeness[side, i] == 1:
            surplus = 0
            for k in range(encoded.values[record.value + word.value].word, i + 1):
                surplus += encoded.words[record.word + k].hash == word.hash
            for j in range(other.word_count):
                surplus -= encoded.words[other.word + j].hash == word.hash
            pair.likeness[side, i] = surplus <= 0


@leaf
def _may_be_misspelled(encoded: Encoded, record: Any, i: int) -> bool:
    """Looking for slips costs the square of the words, so late ones in a value must be exact."""
    value = encoded.values[record.value + encoded.words[record.word + i].value]
    return bool(i - value.word < _SPELLED_WORDS)


@leaf
def _kinship(encoded: Encoded, left: Any, a: Any, right: Any, b: Any) -> int:
    a_value, b_value = encoded.values[left.value + a.value], encoded.values[right.value + b.value]
    if is_person_name(a_value.kind) and is_person_name(b_value.kind):
        return _NAMES
    return _ONE_FIELD if a_value.field == b_value.field else _STRANGERS


@leaf
def _credit(pair: Alignment, i: int, j: int, alike: float, rarity: float) -> None:
    if alike > pair.likeness[0, i]:
        pair.likeness[0, i], pair.rarity[0, i] = alike, rarity
    if alike > pair.likeness[1, j]:
        pair.likeness[1, j], pair.rarity[1, j] = alike, rarity


@leaf
def _find_near_spellings(
    encoded: Encoded, left: Any, i: int, right: Any, unmatched: int, pair: Alignment
) -> None:
    a = encoded.words[left.word + i]
    is_name = is_given_name(pair.nicknames, a.hash)
    for k in range(unmatched):
        j = pair.unmatched[k]
        b = encoded.words[np.uint64(right.word + j)]
        only_a, only_b = a.letter_set & ~b.letter_set, b.letter_set & ~a.letter_set
        may_be_near = min(bit_count(only_a), bit_count(only_b)) <= 2
        # Most words end here, so nothing before this line may be costly.
        if not (may_be_near & (a.letter_set & b.letter_set != 0) | is_name):
            continue
        kinship = _kinship(encoded, left, a, right, b)
        if is_name and kinship != _STRANGERS and is_nickname(pair.nicknames, a.hash, b.hash):
            _credit(pair, i, j, 0.85, min(a.rarity, b.rarity))
        elif may_be_near:
            kin = kinship != _STRANGERS
            alike = _likeness(encoded.text, left.text, a, right.text, b, kin, pair.masks)
            _credit(pair, i, j, alike, min(a.rarity, b.rarity))


@leaf
def _likeness(
    text: Array, a_text: int, a: Any, b_text: int, b: Any, kin: bool, masks: Array
) -> float:
    """For words that differ: high for a typing error or an abbreviation, else zero."""
    a_start, b_start = a_text + a.text, b_text + b.text
    shorter, longer = min(a.length, b.length), max(a.length, b.length)
    plain = a.shape == LETTERS and b.shape == LETTERS
    if a.shape == b.shape == DIGITS and _are_one_reading(text, a_start, b_start, shorter):
        return 0.9
    allowed = 0 if longer < 3 else 1 if longer < 6 else 2 if longer < 11 else 3
    if not plain:
        allowed = 0 if longer < 5 else 1 if longer < 9 else 2
    if not kin:
        allowed = min(allowed, shorter // 5)
    # Each letter that only one of them has takes an edit.
    fewest = max(bit_count(a.letter_set & ~b.letter_set), bit_count(b.letter_set & ~a.letter_set))
    if allowed > 0 and max(longer - shorter, fewest) <= allowed:
        edits = edit_distance(text, a_start, a.length, b_start, b.length, masks)
        if edits <= allowed:
            # One changed digit is as often the next model or house as a slip.
            return min(0.95, 1 - 0.8 * edits / longer) * (1.0 if plain else 0.7)
    if kin and plain and same_letters(text, a_start, b_start, shorter):
        return 0.75 if shorter > 2 else 0.6
    if kin and plain and 2 <= shorter <= _MAX_CONTRACTION and shorter < longer:
        short, long = (a_start, b_start) if a.length == shorter else (b_start, a_start)
        return 0.6 * is_contraction(text, short, shorter, long, longer)
    return 0.0


@leaf
def _are_one_reading(text: Array, a: int, b: int, shorter: int) -> bool:
    """As `12.3456` and `12.345321` are: decimals that differ only from the third place on."""
    for at in range(1, shorter - 3):
        if text[a + at] == ord("."):
            return same_letters(text, a, b, at + 3)
    return False


@leaf
def _find_inside(encoded: Encoded, record: Any, side: int, other: Grams, pair: Alignment) -> None:
    """Credit words that the other record spells joined up or apart: `ns aw390` and `nsaw390`."""
    text = encoded.text
    for i in range(record.word_count):
        word = encoded.words[record.word + i]
        if pair.likeness[side, i] < 0.9 and word.length >= (5 if word.shape == DIGITS else 4):
            at = record.text + word.text
            end = at + word.length - 2
            while at < end and other.weights[gram_of(text[at], text[at + 1], text[at + 2])] > 0:
                at += 1
            if at == end:
                pair.likeness[side, i] = 0.9
                pair.rarity[side, i] = word.rarity


@leaf
def _find_initials(encoded: Encoded, record: Any, other: Any, side: int, pair: Alignment) -> None:
    """Credit an acronym and the words that it stands for: `uc` and `university of california`."""
    for i in range(record.word_count):
        word = encoded.words[record.word + i]
        value = encoded.values[record.value + word.value]
        is_short = word.shape == LETTERS and 2 <= word.length <= _MAX_INITIALS
        if not is_short or pair.likeness[side, i] > 0 or value.word_count > _INITIALLED_WORDS:
            continue
        for first in range(other.word_count):
            home = encoded.values[other.value + encoded.words[other.word + first].value]
            is_long = home.word_count > _INITIALLED_WORDS
            if home.field != value.field or is_long or pair.likeness[1 - side, first] > 0:
                continue
            j, used = first, 0
            while used < word.length and j < home.word + home.word_count:
                spelled = encoded.words[other.word + j]
                initial = encoded.text[record.text + word.text + used]
                if spelled.length > 2 and encoded.text[other.text + spelled.text] == initial:
                    used += 1
                elif used == 0 or spelled.length > 3:  # a short word, such as `of`, may be left out
                    break
                j += 1
            if used == word.length:
                pair.likeness[side, i], pair.rarity[side, i] = 0.8, word.rarity
                for k in range(first, j):
                    if pair.likeness[1 - side, k] == 0:
                        pair.likeness[1 - side, k] = 0.8
                        pair.rarity[1 - side, k] = encoded.words[other.word + k].rarity
                break
