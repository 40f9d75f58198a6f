"""Works out a schema from a sample of records."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from stream_er.records import Record
from stream_er.values.alignment import align
from stream_er.values.dates import is_day_first
from stream_er.values.field import Field
from stream_er.values.guessing import guess_kind, settle_bare_date, settle_bare_name
from stream_er.values.headers import Header, header_key, read_header
from stream_er.values.keys import check_for_keys
from stream_er.values.kinds import DATE_KINDS, Kind, parse_kind
from stream_er.values.names import normalise_names
from stream_er.values.profiling import ColumnProfile
from stream_er.values.quantities import has_decimal_comma
from stream_er.values.repeats import Repeats
from stream_er.values.sampling import sample_by_column, spread
from stream_er.values.schema import Schema

_MOST_PROFILED = 6000  # values, over all columns
_NEAR_UNIQUE = frozenset({Kind.PHONE, Kind.EMAIL, Kind.IDENTIFIER, Kind.BIRTH_DATE})
_MAY_BE_WHOLE = frozenset({Kind.TEXT, Kind.ADDRESS, Kind.EMAIL})
_WHOLE_RECORDS = 0.12  # few of the world's given names are on the list
_LISTINGS = 0.4
_SETTLED_BY_NEIGHBOURS = {"name": settle_bare_name, "date": settle_bare_date}

Filled = Mapping[str, Sequence[Record]]


def infer_schema(records: Sequence[Record], kinds: Mapping[str, str]) -> Schema:
    """The same records give the same schema. `kinds` overrides what is inferred, by column."""
    filled = sample_by_column(records)
    repeats = Repeats(records)
    size = max(20, min(300, _MOST_PROFILED // max(len(filled), 1)))
    fields = {}
    for column, holders in filled.items():
        header, profile = read_header(column), _profile(column, holders, size)
        kind = check_for_keys(guess_kind(header, profile), column, profile, holders, repeats)
        fields[column] = _field_of(header, kind, profile)
    for column, holders in filled.items():
        if settle := _SETTLED_BY_NEIGHBOURS.get(fields[column].name):
            others = (fields[other] for record in spread(holders, 20) for other in record.values)
            beside = {other.name: other.kind for other in others}
            fields[column] = settle(fields[column], _profile(column, holders, size), beside)

    fields |= _second_given_names(fields, filled)
    names = align(fields, filled)
    fields = {column: replace(f, name=names.get(f.name, f.name)) for column, f in fields.items()}
    fields = _one_kind_for_each_name(fields, filled)
    overridden = _overridden(fields, filled, kinds)
    fields |= overridden

    sources: dict[str, dict[str, Field]] = {}
    for column, holders in filled.items():
        field = _with_format(fields[column], column, holders)
        if field.kind in _NEAR_UNIQUE:
            field = replace(field, fillers=repeats.fillers(column, holders, field))
        fields[column] = field
        for source, own in _formats_by_source(field, column, holders).items():
            sources.setdefault(source, {})[column] = own
    return Schema(fields, sources, tuple(overridden))


def _profile(column: str, holders: Sequence[Record], size: int) -> ColumnProfile:
    return ColumnProfile([record.values[column] for record in spread(holders, size)])


def _field_of(header: Header, kind: Kind, profile: ColumnProfile) -> Field:
    """A column that is compared in parts has the kind of what is left when they are out."""
    name = header.field.name
    if kind in _MAY_BE_WHOLE and profile.whole_records > _WHOLE_RECORDS:
        return Field(name, Kind.ADDRESS, is_whole_record=True)
    if kind in _MAY_BE_WHOLE and profile.listings > _LISTINGS:
        return Field(name, Kind.TEXT, is_listing=True)
    if not header.concept and profile.shaped("link") > 0.8:
        return Field(f"{name}_website", Kind.TEXT)
    return Field(name, kind)


def _second_given_names(fields: Mapping[str, Field], filled: Filled) -> dict[str, Field]:
    """Columns that hold what the given names hold, whatever their headers say, such as `sname`."""

    def names_in(column: str, holders: Sequence[Record]) -> list[str]:
        values = [record.values[column][:80] for record in holders]
        return list(filter(None, normalise_names(values)))

    first = next((column for column in fields if fields[column].name == "given_name"), None)
    if first is None:
        return {}
    given, found = set(names_in(first, filled[first])), {}
    for column, field in fields.items():
        if field.kind in (Kind.SURNAME, Kind.TEXT):
            names = set(names_in(column, [r for r in filled[column][:300] if first in r.values]))
            others = [c for c in fields if c != column and fields[c].kind is Kind.SURNAME]
            surnames = {name for other in others for name in names_in(other, filled[other])}
            if others and len(names & given) > max(4, 0.15 * len(names), 2 * len(names & surnames)):
                found[column] = Field("middle_name", Kind.GIVEN_NAME)
    return found


def _one_kind_for_each_name(fields: Mapping[str, Field], filled: Filled) -> dict[str, Field]:
    """Columns that are compared must be normalised alike, so they vote."""
    votes: dict[str, Counter[Kind]] = {}
    for column, field in fields.items():
        if field.kind is not Kind.IGNORED:
            weight = 0 if field.kind is Kind.TEXT else 1 + len(filled[column])
            votes.setdefault(field.name, Counter())[field.kind] += weight
    return {
        column: field
        if field.kind is Kind.IGNORED
        else replace(field, kind=votes[field.name].most_common(1)[0][0])
        for column, field in fields.items()
    }


def _overridden(
    fields: Mapping[str, Field], filled: Filled, kinds: Mapping[str, str]
) -> dict[str, Field]:
    """The fields of the columns that the user gives another kind. No other column's changes."""
    chosen = {header_key(column): parse_kind(kind) for column, kind in kinds.items()}
    seen = set(map(header_key, fields))
    unseen = {c: read_header(c).field for c in kinds if header_key(c) not in seen}
    changed = {
        column: Field(field.name, chosen[header_key(column)])
        for column, field in {**fields, **unseen}.items()
        if column in unseen or chosen.get(header_key(column), field.kind) is not field.kind
    }
    kept = {column: field for column, field in fields.items() if column not in changed}
    kind_of = {field.name: field.kind for field in kept.values() if field.kind is not Kind.IGNORED}
    for column, field in changed.items():
        if (
            field.kind is not Kind.IGNORED
            and kind_of.setdefault(field.name, field.kind) is not field.kind
        ):
            changed[column] = field.set_apart()
    # With its new kind, a column may turn out to hold what another source's does.
    both = kept | {column: field for column, field in changed.items() if column in filled}
    names = align(both, filled) if changed else {}
    joint: dict[tuple[str, Kind], str] = {}
    for column, field in both.items():
        name = joint.setdefault((names.get(field.name, field.name), field.kind), field.name)
        if column in changed:
            changed[column] = replace(field, name=name)
    return changed


def _with_format(field: Field, column: str, holders: Sequence[Record]) -> Field:
    values = (record.values[column][:80] for record in spread(holders, 400))
    if field.kind in DATE_KINDS:
        day_first = is_day_first(values)
        return field if day_first is None else replace(field, day_first=day_first)
    if field.kind is Kind.NUMBER:
        return replace(field, decimal_comma=has_decimal_comma(values))
    return field


def _formats_by_source(field: Field, column: str, holders: Sequence[Record]) -> dict[str, Field]:
    """The fields of those sources that write the column differently from the rest."""
    if field.kind not in DATE_KINDS and field.kind is not Kind.NUMBER:
        return {}
    by_source: dict[str, list[Record]] = {}
    for record in holders:
        by_source.setdefault(record.key.source, []).append(record)
    own = {source: _with_format(field, column, group) for source, group in by_source.items()}
    return {source: other for source, other in own.items() if other != field}
