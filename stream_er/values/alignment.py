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
    beside: dict[str, float]  # the fields of every source that its records also fill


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
    shared = {column for name in by_name if sources[name] == everyone for column in by_name[name]}
    unshared = [name for name in by_name if sources[name] != everyone][:_MOST_FIELDS]
    groups = []
    for name in unshared:
        column = by_name[name][0]
        field, holders = fields[column], spread(filled[column], 300)
        beside = Counter(fields[c].name for r in holders[:100] for c in r.values if c in shared)
        features = _features([record.values[column][:100] for record in holders], field)
        concept = read_header(column).concept
        groups.append(_Group(name, field.kind, concept, sources[name], features, _roots(beside)))
    scored = [(_similarity(a, b), a, b) for a, b in combinations(groups, 2) if _may_align(a, b)]
    for score, a, b in sorted(scored, key=lambda item: -item[0]):
        if score >= _LEAST_SIMILARITY and not a.sources & b.sources:
            name = b.name if b.concept and not a.concept else a.name
            merged, names = a.sources | b.sources, (a.name, b.name)
            for group in groups:
                if group.name in names:
                    group.name, group.sources = name, merged
    return {old: group.name for old, group in zip(unshared, groups, strict=True)}


def _may_align(a: _Group, b: _Group) -> bool:
    if a.sources & b.sources:
        return False
    if a.kind != b.kind and {a.kind, b.kind} <= PERSON_KINDS:
        return False  # a whole name is not one of its parts; comparison sees that they overlap
    if a.beside and b.beside and _overlap(a.beside, b.beside) < 0.5:
        return False  # they describe different sorts of record
    if a.concept not in _LOOSE and b.concept not in _LOOSE:
        # Phone and fax differ, and so do home and work addresses. Dates go by many names.
        is_plain = a.concept == b.concept and a.concept in (a.name, b.name)
        if not is_plain and not a.kind == b.kind == Kind.DATE:
            return False
    return a.kind == b.kind or any({a.kind, b.kind} <= family for family in _FAMILIES)


def _similarity(a: _Group, b: _Group) -> float:
    is_telling = a.kind == b.kind and a.kind in _TELLING
    shares_word = any(len(word) > 3 and word in b.name.split("_") for word in a.name.split("_"))
    return _overlap(a.features, b.features) + 0.4 * is_telling + 0.1 * shares_word


def _features(values: Sequence[str], field: Field) -> dict[str, float]:
    """How the values are spread over decades, sizes or beginnings of words."""
    if field.kind in DATE_KINDS:
        counts = Counter(value[:3] for value in normalise(values, field) if value)
    elif field.kind is Kind.NUMBER:
        numbers = filter(None, normalise(values, field))
        counts = Counter(f"{len(number.partition('.')[0])} {number[:2]}" for number in numbers)
    else:
        counts = Counter(word[:3] for word in word_lines(ascii_lines(values)).split())
    if len(set(values)) <= 2 and len(values) > 10:
        return {}  # one yes-or-no column looks like any other
    return _roots(counts)


def _overlap(left: Mapping[str, float], right: Mapping[str, float]) -> float:
    return sum(root * right.get(key, 0.0) for key, root in left.items())


def _roots(counts: Counter[str]) -> dict[str, float]:
    """Square roots of shares, so that the dot product of two distributions is from 0 to 1."""
    total = counts.total()
    return {key: math.sqrt(count / total) for key, count in counts.items()}
