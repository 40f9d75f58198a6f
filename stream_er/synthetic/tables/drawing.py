"""Drawing one table: its columns, its duplicates, their noise, and its sources."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from stream_er.records import Record, RecordKey, Rules
from stream_er.synthetic.assembly import extra_copies
from stream_er.synthetic.dice import Dice
from stream_er.synthetic.tables import goods, people, places, works
from stream_er.synthetic.tables.context import with_context
from stream_er.synthetic.tables.subject import Column, Rewrite, Row, Subject

SUBJECTS: dict[str, Callable[[Dice], Subject]] = {
    "people": people.people,
    "firms": places.firms,
    "outlets": places.outlets,
    "addresses": places.addresses,
    "publications": works.publications,
    "titles": works.titles,
    "products": goods.products,
    "items": goods.items,
    "payments": goods.payments,
}
# Columns whose values people put under each other's headers.
_CONFUSED = (("first_name", "surname"), ("phone", "mobile"), ("email", "work_email"))
_SPARE_ROWS = 100


class Table(NamedTuple):
    labelled: list[tuple[Record, str]]  # shuffled, each with its entity
    rules: Rules


class _Habits(NamedTuple):
    """How one table treats one column: a header, and rates."""

    column: Column
    header: str
    error: float
    style: float
    change: float
    blank: float


def draw_table(subject_name: str, size: int, seed: int) -> Table:
    """About `size` records. The same arguments give the same table."""
    dice = Dice(seed)
    subject = SUBJECTS[subject_name](dice)
    if dice.chance(0.3):
        subject = with_context(subject, dice)
    habits = _draw_habits(subject, dice)
    spare = [family[0] for family in islice(subject.families, _SPARE_ROWS)]
    sources_of, rules = _draw_sources(dice)
    confusion, abandoned = dice.pick((0, 0.02, 0.15)), dice.pick((0, 0.01, 0.04))
    # Each system has only some of the columns.
    optional, lacking = (
        [h.column.key for h in habits if h.column.share < 1],
        dice.pick((0, 0, 0.2, 0.5)),
    )
    forms = [
        {key: "" for key in optional if dice.chance(lacking)} for _ in range(dice.between(2, 6))
    ]
    is_tidied = dice.chance(0.25)  # exact copies have been taken out already
    rows: list[tuple[str, Row, str]] = []
    for entity, clean in enumerate(_entities(subject, habits, size, spare, dice)):
        for place, source in enumerate(sources_of()):
            # Mistakes come together: some records are careless throughout.
            care = dice.pick((0.5, 1, 1, 2)) * (1 if place else 0.3)
            values = _written(clean, dice.pick(spare), habits, care, dice)
            if is_tidied and place:
                habit = dice.pick([h for h in habits if h.column.errors] or habits)
                if (value := values[habit.column.key].strip()) and habit.column.errors:
                    values[habit.column.key] = dice.pick(habit.column.errors)(value, dice)
            values |= forms[source == "b"] if rules != Rules() else dice.favourite(forms)
            if dice.chance(abandoned):
                values = {key: value * dice.chance(0.3) for key, value in values.items()}
            for a, b in _CONFUSED:
                if (
                    a in values
                    and b in values
                    and dice.chance(confusion * care / (1 + 4 * (b == "surname")))
                ):
                    values[a], values[b] = values[b], values[a]
            row = {h.header: values[h.column.key] for h in habits if values[h.column.key]}
            rows += [(source, row, str(entity))] * bool(row)
        if len(rows) >= size:
            break
    dice.shuffle(rows)
    labelled = [(Record(RecordKey(s, str(n)), row), e) for n, (s, row, e) in enumerate(rows)]
    return Table(labelled, rules)


def _draw_habits(subject: Subject, dice: Dice) -> list[_Habits]:
    errors, changes, gaps = (
        dice.pick((0.005, dice.scale(0.02, 0.2), dice.scale(0.1, 0.7))),
        dice.pick((0.0, 0.2, 0.5, 1.0, 2.0)),
        dice.pick((0.0, 0.1, 0.3, 0.6)),
    )
    change_rates = {column.key: column.change * changes * dice.roll() for column in subject.columns}
    return [
        _Habits(
            column,
            dice.favourite(column.names.split()),
            errors * dice.scale(0.3, 2),
            dice.pick((0.05, 0.3, 0.7)),
            change_rates[column.changes_with or column.key] * bool(column.change),
            gaps * dice.roll() * (0.05 if column.share >= 1 else 1) + (column.share < 1) * 0.03,
        )
        for column in subject.columns
        if dice.chance(column.share)
    ]


def _entities(
    subject: Subject, habits: list[_Habits], size: int, strangers: list[Row], dice: Dice
) -> Iterator[Row]:
    """Look-alikes that the table's columns cannot tell apart would only teach noise."""
    seen: set[tuple[str, ...]] = set()
    twins = dice.scale(0.005, 0.03) * (1 + subject.has_namesakes)
    for family in islice(subject.families, 3 * size):
        if subject.near_twin and dice.chance(twins):
            family.append(subject.near_twin(family[0], dice.pick(strangers), dice))
        if subject.has_namesakes:
            seen.clear()
        for row in family:
            shown = tuple(row[habit.column.key] for habit in habits if not habit.column.is_context)
            if shown not in seen:
                seen.add(shown)
                yield row


def _draw_sources(dice: Dice) -> tuple[Callable[[], list[str]], Rules]:
    """What gives the sources of each entity's records, and what the user would say of them."""
    roll, rate = dice.roll(), dice.scale(0.01, 0.7)
    if roll < 0.12:
        return lambda: ["a"], Rules()
    if roll < 0.56:
        return lambda: ["a"] * (1 + extra_copies(dice, rate)), Rules()
    if roll < 0.76:
        most, flatness = int(dice.scale(6, 80)), dice.pick((1, 3, 100))
        return lambda: ["a"] * (1 + dice.rank(most, flatness)), Rules()
    if roll < 0.8:
        lists = "abcde"[: dice.between(3, 5)]
        return lambda: dice.some(lists, 1 + extra_copies(dice, rate)), Rules(
            False, frozenset(lists)
        )
    overlap, lopsided = dice.pick((0, rate, rate, rate, 0.97, 0.97)), dice.pick((0.5, 0.9, 0.99))

    def two_lists() -> list[str]:
        if not dice.chance(overlap):
            return ["a" if dice.chance(lopsided if overlap else 0.5) else "b"]
        return ["a"] + ["b"] * (1 + extra_copies(dice, 0.15 * (roll > 0.9)))

    unique = frozenset("ab" if roll <= 0.9 else "a" if roll < 0.97 else "")
    return two_lists, Rules(link_only=dice.chance(0.8), unique_sources=unique)


def _written(clean: Row, other: Row, habits: list[_Habits], care: float, dice: Dice) -> Row:
    """One record of an entity. What has changed takes its value from an `other` entity."""
    rolls: dict[str, float] = {}
    values = {}
    for column, _, error, style, change, blank in habits:
        roll = rolls.setdefault(column.changes_with or column.key, dice.roll())
        value = (other if roll < change * care else clean)[column.key]
        rewrites: list[Rewrite] = []
        if column.styles and dice.chance(style):
            rewrites.append(dice.pick(column.styles))
        while column.errors and len(rewrites) < 3 and dice.chance(min(0.6, error * care)):
            rewrites.append(dice.pick(column.errors))
        for rewrite in rewrites:
            value = value.strip() and rewrite(value, dice)
        values[column.key] = "" if dice.chance(blank) else value
    return values
