"""One value for each field of an entity, with where it came from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import msgspec

from stream_er.records import Record, RecordKey
from stream_er.settings.sections import GoldenRule, GoldenSettings
from stream_er.values import Field, Kind, normalise
from stream_er.values.headers import read_header

# By source and column, and then by value. A filler has no field.
FieldNames = Mapping[tuple[str, str], Mapping[str, str]]


class GoldenValue(msgspec.Struct, frozen=True):
    value: str
    record: RecordKey
    column: str
    rule: GoldenRule


# What decides a tie: the source's trust, the time, the arrival, and the earlier column.
_Standing = tuple[int, float, int, int]


class _Tally(msgspec.Struct, gc=False):
    """What speaks for one value of a field. `record` and `column` are where it stands best."""

    value: str
    record: RecordKey
    column: str
    standing: _Standing
    newest: tuple[float, _Standing, RecordKey, str]
    last_voter: int
    votes: int = 1

    def rank(self, rule: GoldenRule) -> tuple[float, _Standing]:
        match rule:
            case "most_frequent":
                return self.votes, self.standing
            case "newest":
                return self.newest[:2]
            case "longest":
                return len(self.value), self.standing
            case "source_priority":
                return 0, self.standing


def field_name(column: str) -> str:
    """A column's name in a golden record, which its synonyms share.

    The header alone decides. A model's own field would change with retraining, and may join
    columns that are alike enough to compare but not the same, such as a name and a given name.
    """
    return read_header(column).field.name


def spellings(
    records: Iterable[Record], field_of: Callable[[str, str], Field]
) -> dict[tuple[str, str], dict[str, str]]:
    """By source and column, each value as normalised. That is much cheaper for many records."""
    columns: dict[tuple[str, str], set[str]] = defaultdict(set)
    for record in records:
        source = record.key.source
        for column, value in record.values.items():
            columns[source, column].add(value)
    return {
        place: dict(zip(values, normalise(list(values), field_of(*place)), strict=True))
        for place, values in columns.items()
    }


def field_names(
    records: Iterable[Record],
    field_of: Callable[[str, str], Field],
    name_of: Callable[[str], str] = field_name,
) -> FieldNames:
    names = {}
    for (source, column), spelt in spellings(records, field_of).items():
        kind, name = field_of(source, column).kind, name_of(column)
        # Matching passes over an ignored column and a quantity of zero, but they are values.
        names[source, column] = {
            value: name
            for value, spelling in spelt.items()
            if spelling or kind is Kind.IGNORED or (kind is Kind.NUMBER and "0" in value)
        }
    return names


class GoldenRecord:
    """Takes members in any order, each at the cost of that member alone.

    A tie under any rule goes to the more trusted source, and then to the newer record.
    """

    def __init__(self, settings: GoldenSettings) -> None:
        self.size = 0
        self._settings = settings
        self._rules = {name.casefold(): rule for name, rule in settings.fields.items()}
        self._tallies: dict[tuple[str, str], _Tally] = {}  # by field and value
        self._leaders: dict[str, _Tally] = {}  # by field
        self._ruling: dict[str, str] = {}  # by field, the column whose rule holds for it

    def add(self, record: Record, changed_at: float, arrival: int, names: FieldNames) -> None:
        """`arrival` is any number that rises with the order in which the records came."""
        self.size += 1
        key, order = record.key, self._settings.source_order
        trust = -(order.index(key.source) if key.source in order else len(order))
        for place, (column, value) in enumerate(record.values.items()):
            if (field := names[key.source, column].get(value)) is None:
                continue
            standing = trust, changed_at, arrival, -place
            newest = changed_at, standing, key, column
            if (tally := self._tallies.get((field, value))) is None:
                tally = _Tally(value, key, column, standing, newest, self.size)
                self._tallies[field, value] = tally
            else:
                # A record that repeats a value in two columns still has one vote.
                tally.votes += tally.last_voter != self.size
                tally.last_voter, tally.newest = self.size, max(tally.newest, newest)
                if standing > tally.standing:
                    tally.record, tally.column, tally.standing = key, column, standing
            leader = self._leaders.setdefault(field, tally)
            if self._rules and self._brings_rule(field, column):
                self._elect(field, (t for at, t in self._tallies.items() if at[0] == field))
            elif leader is not tally:
                self._elect(field, (leader, tally))

    def chosen(self) -> dict[str, GoldenValue]:
        """By field. A field that holds only fillers is left out."""
        golden = {}
        for field, best in self._leaders.items():
            rule = self._rule(field)
            record, column = best.newest[2:] if rule == "newest" else (best.record, best.column)
            golden[field] = GoldenValue(best.value, record, column, rule)
        return golden

    def _elect(self, field: str, candidates: Iterable[_Tally]) -> None:
        rule = self._rule(field)
        self._leaders[field] = max(candidates, key=lambda tally: tally.rank(rule))

    def _rule(self, field: str) -> GoldenRule:
        """A rule may name the field or any of its columns, which are the names that users know."""
        if not self._rules:
            return self._settings.default
        name = field if field.casefold() in self._rules else self._ruling.get(field, field)
        return self._rules.get(name.casefold(), self._settings.default)

    def _brings_rule(self, field: str, column: str) -> bool:
        """Of a field's columns that have a rule, the first by name decides."""
        if column.casefold() not in self._rules:
            return False
        if field in self._ruling and self._ruling[field] <= column:
            return False
        self._ruling[field] = column
        return True


def golden_record(
    members: Iterable[tuple[Record, float]], settings: GoldenSettings, names: FieldNames
) -> dict[str, GoldenValue]:
    """`members` are an entity's records in arrival order, each with the time of its last change."""
    golden = GoldenRecord(settings)
    for arrival, (record, changed_at) in enumerate(members):
        golden.add(record, changed_at, arrival, names)
    return golden.chosen()
