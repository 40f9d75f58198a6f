"""One value for each field of an entity, with where it came from."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from stream_er.records import Record, RecordKey
from stream_er.settings.sections import GoldenRule, GoldenSettings


class GoldenValue(msgspec.Struct, frozen=True):
    value: str
    record: RecordKey
    column: str
    rule: GoldenRule


class _Offer(NamedTuple):
    value: str
    record: RecordKey
    column: str
    recency: tuple[float, int]  # arrival order settles the records that were loaded together


def golden_record(
    members: Sequence[tuple[Record, float]],
    settings: GoldenSettings,
    field_of: Callable[[str, str], str],
    is_filler: Callable[[str, str, str], bool],
) -> dict[str, GoldenValue]:
    """The chosen value by field. A field that holds only fillers is left out.

    `members` are the entity's records in arrival order, each with the time of its last change.
    A tie under any rule goes to the more trusted source, and then to the newer record.
    """
    offers: dict[str, list[_Offer]] = {}
    for arrival, (record, changed_at) in enumerate(members):
        source = record.key.source
        for column, value in record.values.items():
            if not is_filler(source, column, value):
                offer = _Offer(value, record.key, column, (changed_at, arrival))
                offers.setdefault(field_of(source, column), []).append(offer)
    return {
        field: _choose(offered, _rule_for(field, offered, settings), settings.source_order)
        for field, offered in offers.items()
    }


def _rule_for(field: str, offers: list[_Offer], settings: GoldenSettings) -> GoldenRule:
    """A rule may name the field or any of its columns, which are the names that users know."""
    rules = {name.casefold(): rule for name, rule in settings.fields.items()}
    for name in (field, *sorted({offer.column for offer in offers})):
        if rule := rules.get(name.casefold()):
            return rule
    return settings.default


def _choose(offers: list[_Offer], rule: GoldenRule, source_order: Sequence[str]) -> GoldenValue:
    # A record that repeats a value in two columns still has one vote.
    votes = Counter(value for value, _ in {(offer.value, offer.record) for offer in offers})

    def trust(offer: _Offer) -> int:
        source = offer.record.source
        return -(source_order.index(source) if source in source_order else len(source_order))

    merits: dict[GoldenRule, Callable[[_Offer], float]] = {
        "most_frequent": lambda offer: votes[offer.value],
        "newest": lambda offer: offer.recency[0],
        "longest": lambda offer: len(offer.value),
        "source_priority": trust,
    }
    merit = merits[rule]
    best = max(offers, key=lambda offer: (merit(offer), trust(offer), offer.recency))
    return GoldenValue(best.value, best.record, best.column, rule)
