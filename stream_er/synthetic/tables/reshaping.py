"""The same entities in the other shapes that users' tables take. It works on any labelled table."""

from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import date, timedelta

from stream_er.records import Record, Rules
from stream_er.synthetic.dice import Dice
from stream_er.synthetic.tables.drawing import Table
from stream_er.synthetic.tables.subject import Row
from stream_er.synthetic.vocabulary import Prose

_NAME_PARTS = ("first_name", "given_name", "forename", "middle_name", "surname", "last_name")
_WHOLES = {
    _NAME_PARTS: ("name", "full_name", "customer"),
    ("street", "address", "city", "town", "postcode", "zip"): ("address", "postal_address"),
}


def resample(table: Table, size: int, dice: Dice) -> Table:
    """About `size` records, by whole entities, often with fewer duplicates or with none."""
    members = defaultdict(list)
    for item in table.labelled:
        members[item[1]].append(item)
    keeping, kept = dice.pick((1, 1, 1, 1, 0.4, 0.1, 0.03, 0)), []
    for group in dice.some(list(members.values()), len(members)):
        kept += group[: size // 8] if dice.chance(keeping) else [dice.pick(group)]
        if len(kept) >= size:
            break
    dice.shuffle(kept)
    is_untold = len(table.rules.unique_sources) > 1 and dice.chance(0.25)
    return Table(kept, Rules() if is_untold else table.rules)


def reshape(table: Table, dice: Dice) -> Table:
    """With the same evidence, but perhaps in other columns or among columns that are none."""
    for chance, shape in ((0.28, _joined), (0.05, _misplaced), (0.2, _with_events), (0.3, _opaque)):
        if dice.chance(chance):
            columns = Counter(column for record, _ in table.labelled for column in record.values)
            change = shape(list(columns), dice)
            table = table._replace(
                labelled=[(Record(r.key, change(r)), e) for r, e in table.labelled]
            )
    return table


def from_several_systems(table: Table, dice: Dice) -> Table:
    """Each system has only some columns, and may hold a name or an address in one."""
    columns = list({column: None for record, _ in table.labelled for column in record.values})

    def form() -> dict[str, list[str]]:
        kept = {c: [c] for c in columns if c in _NAME_PARTS or c in columns[:1] or dice.chance(0.7)}
        for parts, headers in _WHOLES.items():
            if len(joined := [c for c in parts if c in kept]) > 1 and dice.chance(0.5):
                kept = {c: kept[c] for c in kept if c not in joined} | {dice.pick(headers): joined}
        return kept

    def written(record: Record, form: dict[str, list[str]]) -> Record:
        values = {c: " ".join(filter(None, map(record.values.get, form[c]))) for c in form}
        return Record(record.key, {c: text for c, text in values.items() if text} or record.values)

    forms = [form() for _ in range(dice.between(2, 4))]
    return table._replace(labelled=[(written(r, dice.pick(forms)), e) for r, e in table.labelled])


def _joined(columns: list[str], dice: Dice) -> Callable[[Record], Row]:
    """All the columns as one, or a few neighbours, in every record or only in some."""
    start, length = dice.between(0, len(columns) - 1), dice.between(2, 4)
    is_whole = dice.chance(0.5)
    joined = set(columns if is_whole else columns[dice.pick((0, start)) :][:length])
    share, mark = 1 if is_whole else dice.pick((1, 0.5)), dice.pick((" ", ", "))
    header = "text" if is_whole else "details"
    if not is_whole and joined & {"surname", "last_name"} and len(joined) == 2:
        header = "full_name"
    elif not is_whole and joined & {"city", "town"} and joined & {"street", "address"}:
        header = "address"

    def change(record: Record) -> Row:
        if not dice.chance(share):
            return record.values
        text = mark.join(value for column, value in record.values.items() if column in joined)
        kept = {column: value for column, value in record.values.items() if column not in joined}
        return kept | {header: text} if text else kept

    return change


def _misplaced(columns: list[str], dice: Dice) -> Callable[[Record], Row]:
    """Some values typed into the first column."""
    rate = dice.scale(0.05, 0.5)

    def change(record: Record) -> Row:
        values = dict(record.values)
        moved = [values.pop(column) for column in list(values)[1:] if dice.chance(rate)]
        return {
            c: " ".join([v, *moved]) if n == 0 else v for n, (c, v) in enumerate(values.items())
        }

    return change


def _with_events(columns: list[str], dice: Dice) -> Callable[[Record], Row]:
    """Each row is a visit or a sale, with columns that say nothing of whose it is."""
    prose = Prose(dice)
    stock = [prose.terms(1, 1) for _ in range(int(dice.scale(10, 500)))]
    makers: dict[str, Callable[[], str]] = {
        "visit_date day ordered": lambda: str(date(2022, 1, 1) + timedelta(dice.between(0, 900))),
        "total paid fee": lambda: f"{dice.scale(3, 500):.2f}",
        "quantity units": lambda: str(1 + dice.rank(20, 1)),
        "desk method stage": lambda: dice.favourite(stock[:4]),
        "clerk campaign item": lambda: " ".join(dice.some(stock[:9], 1) + [dice.favourite(stock)]),
        "booking slip voucher": lambda: f"T{dice.digits(8)}",
        "comment message reason": lambda: " ".join(
            dice.pick(stock) for _ in range(dice.between(1, 9))
        ),
    }
    chosen = {
        dice.pick(names.split()): makers[names]
        for names in dice.some(list(makers), dice.between(1, 6))
    }
    return lambda record: record.values | {header: make() for header, make in chosen.items()}


def _opaque(columns: list[str], dice: Dice) -> Callable[[Record], Row]:
    """Headers that say nothing, in another order."""
    order = dice.some(columns, len(columns))
    return lambda r: {
        f"v{n}": r.values[column] for n, column in enumerate(order) if column in r.values
    }
