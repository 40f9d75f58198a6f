"""Objections: rules for look-alikes that agree on so much that any sum of evidence joins them."""

import zlib
from typing import Any

from stream_er.encoding.layout import DIGITS, Encoded
from stream_er.kernels import Array, leaf
from stream_er.matching.comparison.alignment import Alignment
from stream_er.matching.comparison.relatives import objection_as_people
from stream_er.matching.comparison.similarity import ALIKE
from stream_er.matching.comparison.vector import CONFLICT, DOUBT, NO_OBJECTION
from stream_er.values import Kind

_TEXT, _ORGANISATION, _ADDRESS = int(Kind.TEXT), int(Kind.ORGANISATION), int(Kind.ADDRESS)
_PHONE, _EMAIL, _IDENTIFIER = int(Kind.PHONE), int(Kind.EMAIL), int(Kind.IDENTIFIER)
_CODE = int(Kind.CODE)
_NAME, _TITLE = zlib.crc32(b"name"), zlib.crc32(b"title")


@leaf
def objection(
    encoded: Encoded, left: Any, right: Any, pair: Alignment, similarities: Array, out: Any
) -> int:
    """`out` has the pair's other features."""
    in_touch = is_identified = by_number = by_trade = False
    found = NO_OBJECTION
    j = 0
    for i in range(left.value_count):
        a, similarity = encoded.values[left.value + i], similarities[i]
        if similarity < 0:
            continue
        while encoded.values[right.value + j].field != a.field:
            j += 1
        b = encoded.values[right.value + j]
        in_touch |= a.kind in (_ADDRESS, _PHONE, _EMAIL, _IDENTIFIER) and similarity >= ALIKE
        is_identified |= a.kind in (_EMAIL, _IDENTIFIER) and similarity == 1
        is_label = a.kind in (_PHONE, _EMAIL, _IDENTIFIER, _CODE)
        if out.common_fields == 1 and is_label and similarity < 0.9:
            found = DOUBT  # nothing says whether it is a slip or the next one along
        if a.field in (_NAME, _TITLE) or a.kind == _TEXT and similarity == out.lead_similarity:
            by_number |= _differ_only_in_numbers(encoded, left, a, right, b, pair)
        if a.kind == _ORGANISATION and min(a.word_count, b.word_count) == 1:
            # One firm's whole name is a later word of the other's: `Enterprise Tiling`, `Tiling`.
            firsts = pair.likeness[0, a.word], pair.likeness[1, b.word]
            by_trade |= min(firsts) == 0 and max(firsts) == 1
    if by_number and not is_identified or by_trade and not in_touch:
        return CONFLICT
    return max(found, objection_as_people(encoded, left, right, pair, similarities))


@leaf
def _differ_only_in_numbers(
    encoded: Encoded, left: Any, a: Any, right: Any, b: Any, pair: Alignment
) -> bool:
    """As `Phone 14 128GB` does from `Phone 15 128GB` and from `Phone 14 256GB`."""
    if a.word_count != b.word_count or a.word_count < 2:
        return False
    differ = False
    for k in range(a.word_count):
        x, y = encoded.words[left.word + a.word + k], encoded.words[right.word + b.word + k]
        if x.hash != y.hash:
            if not x.shape & y.shape & DIGITS:
                return False
            differ |= _digits(encoded.text, left, x) != _digits(encoded.text, right, y)
    return differ


@leaf
def _digits(text: Array, record: Any, word: Any) -> int:
    """A hash of a word's digits, without leading zeros."""
    digits = 0
    for at in range(record.text + word.text, record.text + word.text + word.length):
        if ord("0") <= text[at] <= ord("9"):
            digits = (digits * 10 + text[at] - ord("0")) % 1_000_000_007
    return digits
