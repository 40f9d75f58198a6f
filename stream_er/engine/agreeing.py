"""The fields in which two records agree, which an alert names in place of their values."""

from collections.abc import Sequence

from stream_er.entities.golden import spellings
from stream_er.records import Record
from stream_er.values import Kind, Schema

_WHOLE_NAME = "name"


def agreeing_fields(
    lefts: Sequence[Record], rights: Sequence[Record], schema: Schema
) -> list[tuple[str, ...]]:
    """For each two records, the fields that are equal once normalised. A filler is no value."""
    spelt = spellings([*lefts, *rights], schema.field)
    fields = {place: schema.field(*place) for place in spelt}
    parts = {f.name for f in fields.values() if f.kind in (Kind.GIVEN_NAME, Kind.SURNAME)}
    wholes = {f.name for f in fields.values() if f.kind is Kind.NAME or f.name == _WHOLE_NAME}

    def values_of(record: Record) -> set[tuple[str, str]]:
        source = record.key.source
        return {
            (fields[source, column].name, spelling)
            for column, value in record.values.items()
            if (spelling := spelt[source, column][value])
        }

    def spelled_in_parts(whole: set[tuple[str, str]], other: set[tuple[str, str]]) -> set[str]:
        """`Ada Byron` agrees with the given name `Ada` and the surname `Byron`."""
        words = sorted(word for name, text in other if name in parts for word in text.split())
        return {name for name, text in whole if name in wholes and sorted(text.split()) == words}

    found = []
    for ours, theirs in zip(map(values_of, lefts), map(values_of, rights), strict=True):
        names = {name for name, _ in ours & theirs}
        if parts and wholes:
            names |= spelled_in_parts(ours, theirs) | spelled_in_parts(theirs, ours)
        found.append(tuple(sorted(names)))
    return found
