"""Columns that hold all that is known of a place, such as `Corner Cafe 5 Mill Lane 202-555-0144`.

They are compared in parts. In one text, the many words of a shared address would outweigh the few
that name two shops in one building, and a longer link would count as much as another name.
"""

import re
from collections.abc import Sequence

from stream_er.values.field import Field
from stream_er.values.kinds import Kind
from stream_er.values.wordlists import read_groups, read_spellings

_SHORT = read_groups("clues")["street"]
_TYPES = [*_SHORT, *(word for word, short in read_spellings("streets").items() if short in _SHORT)]
_HOUSE = r"(?<![^\s,;|])\d{1,5}[a-z]?(?:-\d{1,5})?"
_WORD = r"(?:[^\W\d][\w.'’-]{0,30}|\d{1,3}(?:st|nd|rd|th))"
_STREET = re.compile(
    rf"{_HOUSE}(?: {_WORD}){{0,4}} (?:{'|'.join(_TYPES)})\b\.?(?: \d{{1,3}}\b(?![-./]))?"
    r"(?: (?:[ns][ew]?|[ew]|north|south|east|west)\b\.?)?"
    r"(?:,? (?:(?:suite|ste|unit|apt|flat)\b\.? ?|# ?)\w{1,5}\b)?",
    re.IGNORECASE,
)
_BARE_STREET = re.compile(rf"{_HOUSE}(?: [nsew]\.?)? {_WORD}", re.IGNORECASE)  # 10 S Marlow
_DEGREES = re.compile(r"(?<![\w.-])-?\d{1,3}\.\d{3,}(?![\w.])")
# Taken out in this order, as a link may hold anything.
_DETAILS = {
    Field("email", Kind.EMAIL): re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w.-]+"),
    Field("website", Kind.TEXT): re.compile(
        r"(?<!\S)(?:https?://|www\.|[a-z][\w-]{1,60}(?:\.[a-z]{2,}\b|/[^\s/]{1,60}/))\S*"
    ),
    Field("phone", Kind.PHONE): re.compile(
        r"(?<![\w.-])(?!\d{5}-\d{4}\b|\d{1,3}\.\d+(?![\d.]))\+?\(?\d(?:(?:\) ?|[-./])?\d){6,14}\b"
    ),
}
PARTS = (
    *_DETAILS,
    Field("latitude", Kind.COORDINATE),
    Field("longitude", Kind.COORDINATE),
    Field("name", Kind.TEXT),
    Field("address", Kind.ADDRESS),
)


def is_listing(value: str) -> bool:
    """A street address, and some detail that is no part of an address."""
    patterns = *_DETAILS.values(), _DEGREES
    return bool(_STREET.search(value)) and any(pattern.search(value) for pattern in patterns)


def split_listing(value: str) -> Sequence[str]:
    """The value of each of `PARTS`, and then the rest. The name is what precedes the street."""
    details = []
    for pattern in _DETAILS.values():
        details.append("; ".join(pattern.findall(value)))
        value = pattern.sub(" ", value)
    latitude, longitude, *_ = *_DEGREES.findall(value), "", ""
    value = _DEGREES.sub(" ", value, 2)
    street = _STREET.search(value) or _BARE_STREET.search(value)
    start, end = street.span() if street else (len(value), len(value))
    return *details, latitude, longitude, value[:start], value[start:end], value[end:]
