"""A golden record that takes one more member at the cost of that member alone.

It chooses as `stream_er.entities.golden` does, which needs every member each time.
"""

from collections.abc import Sequence
from functools import lru_cache

from stream_er.entities.golden import field_names, trust
from stream_er.records import Record
from stream_er.settings.sections import GoldenSettings
from stream_er.values.schema import Schema

# What settles a tie: the source's trust, the time, the serial number and the column's place.
_Standing = tuple[int, float, int, int]
_Offer = tuple[str, str, str, _Standing]  # the field, the column, the value and its standing


class Offers:
    """Turns records into the values that they offer for each field, without the fillers."""

    def __init__(self, schema: Schema, settings: GoldenSettings) -> None:
        self._field = lru_cache(maxsize=4096)(schema.field)
        self._order = settings.source_order

    def of(
        self, records: Sequence[Record], times: Sequence[float], serials: Sequence[int]
    ) -> list[list[_Offer]]:
        fields = field_names(records, self._field)
        offers = []
        for record, at, serial in zip(records, times, serials, strict=True):
            source = record.key.source
            trusted = trust(source, self._order)
            offers.append(
                [
                    (field, column, value, (trusted, at, serial, -place))
                    for place, (column, value) in enumerate(record.values.items())
                    if (field := fields[source, column].get(value)) is not None
                ]
            )
        return offers


class Ballot:
    def __init__(self, settings: GoldenSettings) -> None:
        self.size = 0
        self._default = settings.default
        self._rules = {name.casefold(): rule for name, rule in settings.fields.items()}
        # By field and value: the votes, the best standing, the latest time and the last voter.
        self._tallies: dict[str, dict[str, tuple[int, _Standing, _Standing, int]]] = {}
        self._ruling: dict[str, str] = {}  # by field, the column whose rule holds for it
        self.values: dict[str, str] = {}

    def add(self, offers: list[_Offer]) -> None:
        self.size += 1
        for field, column, value, standing in offers:
            tallies = self._tallies.setdefault(field, {})
            votes, best, latest, voter = tallies.get(value) or (0, standing, standing, 0)
            if (standing[1], standing) > (latest[1], latest):
                latest = standing
            # A record that repeats a value in two columns still has one vote.
            tallies[value] = votes + (voter != self.size), max(best, standing), latest, self.size
            leader = self.values.setdefault(field, value)
            if self._rules and self._brings_rule(field, column):
                self.values[field] = max(tallies, key=lambda item: self._rank(field, item))
            elif leader != value and self._rank(field, value) > self._rank(field, leader):
                self.values[field] = value

    def _brings_rule(self, field: str, column: str) -> bool:
        if column.casefold() not in self._rules:
            return False
        if field in self._ruling and self._ruling[field] <= column:
            return False
        self._ruling[field] = column
        return True

    def _rank(self, field: str, value: str) -> tuple[float, _Standing]:
        rule = self._rules.get(field.casefold())
        if rule is None:
            column = self._ruling.get(field)
            rule = self._default if column is None else self._rules[column.casefold()]
        votes, best, latest, _ = self._tallies[field][value]
        if rule == "newest":
            return latest[1], latest
        return {"most_frequent": votes, "longest": len(value)}.get(rule, 0), best
