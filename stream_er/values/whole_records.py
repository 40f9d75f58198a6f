"""Columns that hold all that is known of a person, such as `Una Pell, 5 Mill Lane, 202-555-0144`.

They are compared in parts, since a change of address says much less than a change of name.
"""

import re
from collections.abc import Sequence

from stream_er.values import listings
from stream_er.values.field import NAME_PARTS, Field
from stream_er.values.kinds import Kind
from stream_er.values.names import normalise_names

_MAX_NAME_WORDS = 3
_NAME = re.compile(
    rf"\W*(?:[^\W\d]+(?:['’-][^\W\d]+)*(?![\w'’-]|[.\w+-]*@)[\s.,;|]*){{1,{_MAX_NAME_WORDS}}}"
)
_YEAR = r"(?:1[5-9]|20)\d\d"
# Taken out in this order. The long numbers are phones and ids, of which any one may agree.
_PARTS = {
    Kind.EMAIL: re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w.-]+"),
    Kind.BIRTH_DATE: re.compile(
        rf"(?<![\w-])(?:{_YEAR}([-/. ])[01]?\d\1[0-3]?\d|[0-3]?\d([-/.])[0-3]?\d\2{_YEAR}"
        rf"|{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d)(?![\w-])"
    ),
    Kind.PHONE: re.compile(r"(?<![\w.-])(?!\d{5}-\d{4}\b)\+?\(?\d(?:(?:\) ?|[-.])?\d){6,14}(?!\w)"),
}


def starts_with_name(value: str) -> str:
    """The words before the first number, if they are few enough to be one."""
    found = _NAME.match(value)
    return found[0] if found else ""


def parts_of(field: Field) -> list[Field]:
    """The fields that are compared in this one's place. The last has what the others leave."""
    if field.is_split_name:
        return list(NAME_PARTS)
    if field.is_listing:
        return [*(Field(f"{field.name}_{p.name}", p.kind) for p in listings.PARTS), field]
    if not field.is_whole_record:
        return [field]
    kinds = Kind.NAME, *_PARTS
    return [*(Field(f"{field.name}_{kind.name.lower()}", kind) for kind in kinds), field]


def split_parts(values: Sequence[str], field: Field) -> list[Sequence[str]]:
    """The values of each of `parts_of(field)`."""
    if field.is_split_name:  # after its first word, which keeps `van Berg` and `Venn Jr` whole
        halves = [name.title().partition(" ") for name in normalise_names(values)]
        return [[half[0] for half in halves], [half[2] for half in halves]]
    if field.is_listing:
        return list(zip(*map(listings.split_listing, values), strict=True))
    if not field.is_whole_record:
        return [values]
    names = list(map(starts_with_name, values))
    rests = [value[len(name) :] for value, name in zip(values, names, strict=True)]
    parts: list[Sequence[str]] = [[name.replace(",", " ") for name in names]]
    for pattern in _PARTS.values():
        parts.append(["; ".join(found[0] for found in pattern.finditer(rest)) for rest in rests])
        rests = [pattern.sub(" ", rest) for rest in rests]
    return [*parts, rests]
