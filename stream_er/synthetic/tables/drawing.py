"""Drawing one table: its columns, its duplicates, their noise, and its sources."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from stream_er.records import Record, RecordKey, Rules
from stream_er.synthetic.assembly import extra_copies
from stream_er.synthetic.dice import Dice
from stream_er.synthetic.tables import goods, institutions, media, people, places, works
from stream_er.synthetic.tables.context import with_context
from stream_er.synthetic.tables.subject import Column, Rewrite, Row, Subject

SUBJECTS: dict[str, Callable[[Dice], Subject]] = {
    "people": people.people,
    "firms": places.firms,
    "outlets": places.outlets,
    "institutions": institutions.institutions,
    "addresses": places.addresses,
    "publications": works.publications,
    "titles": works.titles,
    "films": media.films,
    "recordings": media.recordings,
    "products": goods.products,
    "items": goods.items,
    "payments": goods.payments,
}
# Columns whose values people put under each other's headers.
_CONFUSED = (
    ("first_name", "surname"),
    ("phone", "mobile"),
    ("email", "work_email"),
    ("street", "building"),
)
_NAME_PARTS = ("first_name", "surname")
TWIN = " twin"  # ends the label of an entity that was made from another, after that one's label
_SPARE_ROWS = 150
_UNRELIABLE = 0.12  # of the columns that can change, those that hardly ever agree


class Table(NamedTuple):
    labelled: list[tuple[Record, str]]  # shuffled, each with its entity
    rules: Rules


class _Habits(NamedTuple):
    """How one source treats one column: a header, and rates."""

    column: Column
    header: str
    error: float
    style: float
    change: float
    blank: float
    wrong: float  # how often it holds another entity's value by mistake


def draw_table(
    subject_name: str, size: int, seed: int, *, is_linked: bool = False, is_plain: bool = False
) -> Table:
    """About `size` records. The same arguments give the same table.

    One that `is_linked` has a unique source. One that `is_plain` has no column that is unreliable
    or holds other entities' values, which only a profile could show, and it has more look-alikes.
    """
    dice = Dice(seed)
    subject = SUBJECTS[subject_name](dice)
    if dice.chance(0.3):
        subject = with_context(subject, dice)
    sources_of, rules = _draw_sources(dice)
    while is_linked and not rules.unique_sources:
        sources_of, rules = _draw_sources(dice)
    habits = _draw_habits(subject, dice, are_linked=rules != Rules(), is_plain=is_plain)
    second_habits = [_in_another_system(habit, dice) for habit in habits]
    strangers = _strangers(subject, dice)
    confusion, abandoned = dice.pick((0, 0.02, 0.15)), dice.pick((0, 0.01, 0.04))
    # Each system has only some of the columns.
    optional, lacking = (
        [h.column.key for h in habits if h.column.share < 1],
        dice.pick((0, 0, 0.2, 0.5)),
    )
    forms = [
        {key: "" for key in optional if dice.chance(lacking)} for _ in range(dice.between(2, 6))
    ]
    is_tidied = dice.chance(0.3)  # exact copies have been taken out already
    twins = dice.scale(0.004, 0.025) * (1 + subject.has_namesakes) * (3 if is_plain else 1)
    rows: list[tuple[str, Row, str]] = []
    for entity, clean in _entities(subject, habits, size, strangers, twins, dice):
        changed = cache(strangers.__next__)
        for place, source in enumerate(sources_of()):
            # Mistakes come together: some records are careless throughout.
            care = dice.pick((0.5, 1, 1, 2)) * (1 if place else 0.3)
            # After a move, later records agree on the new address.
            changed = changed if dice.chance(0.5) else cache(strangers.__next__)
            own = second_habits if source == "b" else habits
            values = _written(clean, changed, own, care, dice)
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
            rows += [(source, row, entity)] * bool(row)
        if len(rows) >= size:
            break
    dice.shuffle(rows)
    labelled = [(Record(RecordKey(s, str(n)), row), e) for n, (s, row, e) in enumerate(rows)]
    return Table(labelled, rules)


def _draw_habits(
    subject: Subject, dice: Dice, *, are_linked: bool, is_plain: bool
) -> list[_Habits]:
    """Lists that different people kept differ more than the records of one list do."""
    errors, changes, gaps = (
        dice.pick((0.1 if are_linked else 0.005, dice.scale(0.02, 0.2), dice.scale(0.1, 0.7))),
        dice.pick((0.04, 0.2, 0.5, 1.0, 2.0)),
        dice.pick((0.0, 0.1, 0.3, 0.6)),
    )
    columns = [column for column in subject.columns if dice.chance(column.share)]
    mistakes = dice.scale(0.02, 0.3) * dice.chance(0.2) * (len(columns) > 2) * (not is_plain)
    unreliable = 0 if is_plain else _UNRELIABLE
    change_rates = {
        c.key: 0.3 + dice.roll() if dice.chance(unreliable) else c.change * changes * dice.roll()
        for c in subject.columns
    }
    return [
        _Habits(
            column,
            dice.favourite(column.names.split()),
            errors * dice.scale(0.3, 2),
            dice.pick((0.05, 0.3, 0.7)),
            min(change_rates[column.changes_with or column.key], 4 * column.change),
            gaps * dice.roll() * (0.05 if column.share >= 1 else 1) + (column.share < 1) * 0.03,
            mistakes
            * dice.roll()
            * bool(column.errors)
            * (column.share < 1 or column.key in _NAME_PARTS),
        )
        for column in columns
    ]


def _in_another_system(habit: _Habits, dice: Dice) -> _Habits:
    """It writes some columns its own way throughout, and leaves others largely empty."""
    if habit.column.styles and dice.chance(0.4):
        own = [dice.pick(habit.column.styles)]
        habit = habit._replace(column=habit.column._replace(styles=own), style=1)
    return habit._replace(blank=0.6 * dice.roll()) if dice.chance(0.1) else habit


def _strangers(subject: Subject, dice: Dice) -> Iterator[Row]:
    """Entities that have no record, each once, so that changed values are as rare as any."""
    spare: list[Row] = []
    while True:
        while len(spare) < _SPARE_ROWS:
            spare += next(subject.families)
        yield spare.pop(dice.between(0, len(spare) - 1))


def _entities(
    subject: Subject,
    habits: list[_Habits],
    size: int,
    strangers: Iterator[Row],
    twins: float,
    dice: Dice,
) -> Iterator[tuple[str, Row]]:
    """Each with its label. Look-alikes that no column tells apart would only teach noise."""
    seen: set[tuple[str, ...]] = set()
    for number, family in enumerate(islice(subject.families, 3 * size)):
        labels = [f"{number}.{place}" for place in range(len(family))]
        for label, row in [*zip(labels, family, strict=True)]:
            if subject.near_twin and dice.chance(twins):
                family.append(subject.near_twin(row, next(strangers), dice))
                labels.append(label + TWIN)
        if subject.has_namesakes:
            seen.clear()
        for label, row in zip(labels, family, strict=True):
            shown = tuple(row[habit.column.key] for habit in habits if not habit.column.is_context)
            if shown not in seen:
                seen.add(shown)
                yield label, row


def _draw_sources(dice: Dice) -> tuple[Callable[[], list[str]], Rules]:
    """What gives the sources of each entity's records, and what the user would say of them."""
    roll, rate = dice.roll(), dice.scale(0.01, 0.7)
    if roll < 0.12:
        return lambda: ["a"], Rules()
    if roll < 0.56:
        return lambda: ["a"] * (1 + extra_copies(dice, rate)), Rules()
    if roll < 0.76:
        most, flatness = int(dice.scale(6, 200)), dice.pick((1, 1, 3, 100))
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


def _written(
    clean: Row, changed: Callable[[], Row], habits: list[_Habits], care: float, dice: Dice
) -> Row:
    """One record of an entity. What is no longer true, or is wrong, comes from `changed`."""
    rolls: dict[str, float] = {}
    values, may_be_wrong = {}, dice.pick(habits).column.key
    for column, _, error, style, change, blank, wrong in habits:
        key = column.key
        roll = rolls.setdefault(column.changes_with or key, dice.roll())
        is_wrong = key == may_be_wrong and dice.chance(wrong * care * len(habits))
        value = (changed() if roll < change * care or is_wrong else clean)[key]
        rewrites: list[Rewrite] = [column.shown] if column.shown else []
        if column.styles and dice.chance(style):
            rewrites.append(dice.pick(column.styles))
        while column.errors and len(rewrites) < 3 and dice.chance(min(0.6, error * care)):
            rewrites.append(dice.pick(column.errors))
        for rewrite in rewrites:
            value = value.strip() and rewrite(value, dice)
        values[key] = "" if dice.chance(blank) else value
    return values
