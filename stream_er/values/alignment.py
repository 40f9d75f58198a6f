"""Finds columns that hold the same thing under different names in different sources."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from stream_er.records import Record
from stream_er.values.field import Field
from stream_er.values.folding import ascii_lines, word_lines
from stream_er.values.headers import read_header
from stream_er.values.kinds import DATE_KINDS, PERSON_KINDS, Kind
from stream_er.values.normalising import normalise
from stream_er.values.sampling import spread

_MOST_FIELDS = 80
_LEAST_SIMILARITY = 0.5
# Two sources that each have one such column mean the same by it, whatever the values.
_TELLING = PERSON_KINDS | {Kind.BIRTH_DATE, Kind.PHONE, Kind.EMAIL, Kind.ADDRESS, Kind.ORGANISATION}
_FAMILIES = (
    PERSON_KINDS | {Kind.TEXT},
    {Kind.TEXT, Kind.ORGANISATION},
    {Kind.TEXT, Kind.ADDRESS},
    DATE_KINDS,
    {Kind.CODE, Kind.IDENTIFIER, Kind.PHONE},
)
# Known headers that are loose enough to be another known header's synonym.
_LOOSE = frozenset({"", "name", "title", "description", "mobile", "suburb", "code", "birth_year"})


@dataclass
class _Group:
    """The columns that have one field name."""

    name: str
    kind: Kind
    concept: str
    sources: set[str]
    features: dict[str, float]


def align(fields: Mapping[str, Field], filled: Mapping[str, Sequence[Record]]) -> dict[str, str]:
    """New names for the fields that are another source's field under another name."""
    by_name: dict[str, list[str]] = {}
    for column, field in fields.items():
        if field.kind is not Kind.IGNORED:
            by_name.setdefault(field.name, []).append(column)
    sources = {
        name: {record.key.source for column in columns for record in filled[column]}
        for name, columns in by_name.items()
    }
    everyone = set().union(*sources.values())
    groups = [
        _Group(
            name,
            fields[columns[0]].kind,
            read_header(columns[0]).concept,
            sources[name],
            _features(columns[0], filled[columns[0]], fields[columns[0]]),
        )
        for name, columns in [item for item in by_name.items() if sources[item[0]] != everyone][
            :_MOST_FIELDS
        ]
    ]
    scored = [(_similarity(a, b), a, b) for a, b in combinations(groups, 2) if _may_align(a, b)]
    for score, a, b in sorted(scored, key=lambda item: -item[0]):
        if score >= _LEAST_SIMILARITY and not a.sources & b.sources:
            name = b.name if b.concept and not a.concept else a.name
            merged, names = a.sources | b.sources, (a.name, b.name)
            for group in groups:
                if group.name in names:
                    group.name, group.sources = name, merged
    old_names = [name for name in by_name if sources[name] != everyone]
    return {old: group.name for old, group in zip(old_names, groups, strict=False)}


def _may_align(a: _Group, b: _Group) -> bool:
    if a.sources & b.sources:
        return False
    if a.concept not in _LOOSE and b.concept not in _LOOSE:
        # Phone and fax differ, and so do home and work addresses. Dates go by many names.
        is_plain = a.concept == b.concept and a.concept in (a.name, b.name)
        if not is_plain and not a.kind == b.kind == Kind.DATE:
            return False
    return a.kind == b.kind or any({a.kind, b.kind} <= family for family in _FAMILIES)


def _similarity(a: _Group, b: _Group) -> float:
    overlap = sum(weight * b.features.get(key, 0.0) for key, weight in a.features.items())
    is_telling = a.kind == b.kind and a.kind in _TELLING
    shares_word = any(len(word) > 3 and word in b.name.split("_") for word in a.name.split("_"))
    return overlap + 0.4 * is_telling + 0.1 * shares_word


def _features(column: str, filled: Sequence[Record], field: Field) -> dict[str, float]:
    """Square roots of the shares of the values' pieces, so that a dot product is their overlap."""
    values = [record.values[column][:100] for record in spread(filled, 300)]
    if field.kind in DATE_KINDS:
        counts = Counter(value[:3] for value in normalise(values, field) if value)
    elif field.kind is Kind.NUMBER:
        numbers = filter(None, normalise(values, field))
        counts = Counter(f"{len(number.partition('.')[0])} {number[:2]}" for number in numbers)
    else:
        counts = Counter(word[:3] for word in word_lines(ascii_lines(values)).split())
    if len(set(values)) <= 2 and len(values) > 10:
        return {}  # one yes-or-no column looks like any other
    total = counts.total()
    return {key: math.sqrt(count / total) for key, count in counts.items()}
