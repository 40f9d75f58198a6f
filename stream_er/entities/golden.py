"""One value for each field of an entity, with where it came from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec

from stream_er.records import Record, RecordKey
from stream_er.settings.sections import GoldenRule, GoldenSettings
from stream_er.values import Field, Kind, normalise

# By source and column, and then by value. A filler has no field.
FieldNames = Mapping[tuple[str, str], Mapping[str, str]]


class GoldenValue(msgspec.Struct, frozen=True):
    value: str
    record: RecordKey
    column: str
    rule: GoldenRule


class _Offer(msgspec.Struct, gc=False):
    value: str
    record: RecordKey
    column: str
    standing: tuple[int, float, int]  # settles ties: the source's trust, the time and the arrival


def field_names(records: Iterable[Record], field_of: Callable[[str, str], Field]) -> FieldNames:
    """Give it many records at once, since normalising is much cheaper in bulk."""
    columns: dict[tuple[str, str], set[str]] = defaultdict(set)
    for record in records:
        source = record.key.source
        for column, value in record.values.items():
            columns[source, column].add(value)
    names = {}
    for place, distinct in columns.items():
        field, values = field_of(*place), list(distinct)
        if field.kind is not Kind.IGNORED:
            # Matching ignores a quantity of zero, but it is still the record's value.
            values = [
                value
                for value, spelling in zip(values, normalise(values, field), strict=True)
                if spelling or (field.kind is Kind.NUMBER and "0" in value)
            ]
        names[place] = dict.fromkeys(values, field.name)
    return names


def trust(source: str, order: Sequence[str]) -> int:
    return -(order.index(source) if source in order else len(order))


def golden_record(
    members: Iterable[tuple[Record, float]], settings: GoldenSettings, names: FieldNames
) -> dict[str, GoldenValue]:
    """The chosen value by field. A field that holds only fillers is left out.

    `members` are the entity's records in arrival order, each with the time of its last change.
    A tie under any rule goes to the more trusted source, and then to the newer record.
    """
    offers: dict[str, list[_Offer]] = defaultdict(list)
    for arrival, (record, changed_at) in enumerate(members):
        key, source = record.key, record.key.source
        standing = trust(source, settings.source_order), changed_at, arrival
        for column, value in record.values.items():
            if (field := names[source, column].get(value)) is not None:
                offers[field].append(_Offer(value, key, column, standing))
    rules = {name.casefold(): rule for name, rule in settings.fields.items()}
    golden = {}
    for field, offered in offers.items():
        rule = (_rule_for(field, offered, rules) if rules else None) or settings.default
        best = _choose(offered, rule) if len(offered) > 1 else offered[0]
        golden[field] = GoldenValue(best.value, best.record, best.column, rule)
    return golden


def _rule_for(field: str, offers: list[_Offer], rules: dict[str, GoldenRule]) -> GoldenRule | None:
    """A rule may name the field or any of its columns, which are the names that users know."""
    for name in (field, *sorted({offer.column for offer in offers})):
        if rule := rules.get(name.casefold()):
            return rule
    return None


def _choose(offers: list[_Offer], rule: GoldenRule) -> _Offer:
    match rule:
        case "most_frequent":
            # A record that repeats a value in two columns still has one vote.
            votes: dict[str, set[RecordKey]] = defaultdict(set)
            for offer in offers:
                votes[offer.value].add(offer.record)
            return max(offers, key=lambda offer: (len(votes[offer.value]), offer.standing))
        case "newest":
            return max(offers, key=lambda offer: (offer.standing[1], offer.standing))
        case "longest":
            return max(offers, key=lambda offer: (len(offer.value), offer.standing))
        case "source_priority":
            return max(offers, key=lambda offer: offer.standing)
