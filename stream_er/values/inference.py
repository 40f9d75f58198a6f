"""Works out a schema from a sample of records."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from stream_er.records import Record
from stream_er.values.alignment import align
from stream_er.values.dates import is_day_first
from stream_er.values.field import Field
from stream_er.values.guessing import guess_kind
from stream_er.values.headers import header_key, read_header
from stream_er.values.kinds import DATE_KINDS, Kind, parse_kind
from stream_er.values.profiling import Profile
from stream_er.values.quantities import has_decimal_comma
from stream_er.values.repeats import Repeats
from stream_er.values.sampling import sample_by_column, spread
from stream_er.values.schema import Schema

_MOST_PROFILED = 6000  # values, over all columns
_NEAR_UNIQUE = frozenset({Kind.PHONE, Kind.EMAIL, Kind.IDENTIFIER, Kind.BIRTH_DATE})

Filled = Mapping[str, Sequence[Record]]


def infer_schema(records: Sequence[Record], kinds: Mapping[str, str]) -> Schema:
    """The same records give the same schema. `kinds` overrides what is inferred, by column."""
    chosen = {header_key(column): parse_kind(kind) for column, kind in kinds.items()}
    filled = sample_by_column(records)
    repeats = Repeats(records)
    size = max(20, min(300, _MOST_PROFILED // max(len(filled), 1)))
    fields = {}
    for column, holders in filled.items():
        kind = chosen.get(header_key(column))
        if kind is None:
            profile = Profile([record.values[column] for record in spread(holders, size)])
            kind = _infer_kind(column, profile, holders, repeats)
        fields[column] = Field(read_header(column).field.name, kind)

    names = align(fields, filled)
    fields = {column: replace(f, name=names.get(f.name, f.name)) for column, f in fields.items()}
    for column in kinds:
        if header_key(column) not in map(header_key, filled):
            fields[column] = Field(read_header(column).field.name, chosen[header_key(column)])
    fields = _one_kind_for_each_name(fields, filled, chosen)

    sources: dict[str, dict[str, Field]] = {}
    for column, holders in filled.items():
        field = _with_format(fields[column], column, holders)
        if field.kind in _NEAR_UNIQUE:
            field = replace(field, fillers=repeats.fillers(column, holders, field))
        fields[column] = field
        for source, own in _formats_by_source(field, column, holders).items():
            sources.setdefault(source, {})[column] = own
    return Schema(fields, sources)


def _infer_kind(column: str, profile: Profile, holders: Sequence[Record], repeats: Repeats) -> Kind:
    """The guessed kind, corrected by whether the values belong to rows or to entities."""
    header = read_header(column)
    kind = guess_kind(header, profile)
    is_open = header.concept in ("", "id", "code")
    is_moment = profile.shaped("moment") > 0.8
    if header.field.kind is Kind.IGNORED:
        is_key = not is_moment and kind in (Kind.CODE, Kind.NUMBER) and _is_sparse(profile)
        return Kind.IDENTIFIER if is_key and repeats.mark_entities(column) else Kind.IGNORED
    if is_moment and (is_open or kind is Kind.DATE):
        return kind if _is_sparse(profile) and repeats.mark_entities(column) else Kind.IGNORED
    is_integer = profile.shaped("integer") > 0.95
    if not is_open or not (kind is Kind.CODE or is_integer or profile.shaped("token") > 0.8):
        return kind
    is_row_key = profile.shaped("token") > 0.8 or (
        is_integer and len(holders) >= 3 and repeats.counts_rows(column, holders)
    )
    if not is_row_key and (kind is not Kind.CODE or not _is_sparse(profile)):
        return kind
    marks_entities = repeats.mark_entities(column)
    if marks_entities and (is_row_key or profile.mean_length >= 7 or header.concept == "id"):
        return Kind.IDENTIFIER
    never_repeats = marks_entities is None and header.concept == "id" and len(holders) >= 100
    return Kind.IGNORED if is_row_key or never_repeats else kind


def _is_sparse(profile: Profile) -> bool:
    return profile.distinct >= 0.3 * profile.size


def _one_kind_for_each_name(
    fields: Mapping[str, Field], filled: Filled, chosen: Mapping[str, Kind]
) -> dict[str, Field]:
    """Columns that are compared must be normalised alike. The user's choice wins, then a vote."""
    votes: dict[str, Counter[Kind]] = {}
    for column, field in fields.items():
        if field.kind is not Kind.IGNORED:
            weight = 0 if field.kind is Kind.TEXT else 1 + len(filled.get(column, ()))
            is_chosen = header_key(column) in chosen
            votes.setdefault(field.name, Counter())[field.kind] += 10**9 if is_chosen else weight
    agreed = {}
    for column, field in fields.items():
        if field.kind is not Kind.IGNORED:
            winner = votes[field.name].most_common(1)[0][0]
            if header_key(column) not in chosen:
                field = replace(field, kind=winner)
            elif field.kind is not winner:
                field = replace(field, name=f"{field.name}_{field.kind.name.lower()}")
        agreed[column] = field
    return agreed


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
