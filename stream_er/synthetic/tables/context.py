"""Columns that many entities share, because they have one owner, agency or district."""

from collections.abc import Callable, Iterator

from stream_er.synthetic.dice import Dice
from stream_er.synthetic.tables import rewriting as by
from stream_er.synthetic.tables.subject import Column, Row, Subject
from stream_er.synthetic.vocabulary import MEN, SURNAME_ENDINGS, Prose, invent


def with_context(subject: Subject, dice: Dice) -> Subject:
    """Up to a dozen more columns. Most belong to a parent, so they all agree or differ at once."""
    prose = Prose(dice)
    kinds: dict[str, Callable[[], str]] = {
        "agency": lambda: prose.terms(1, 5).title(),
        "manager": lambda: f"{dice.pick(list(MEN))} {invent(dice, SURNAME_ENDINGS)}",
        "homepage": lambda: f"www.{prose.terms(1, 1)}.example",
        "scheme": lambda: prose.sentence(2, 12),
        "office_code": lambda: dice.digits(dice.between(3, 4)),
        "capacity": lambda: str(1 + dice.rank(200, 20)),
        "approved": lambda: dice.favourite(("yes", "no")),
    }
    makers = {
        f"{name}_{n}": kinds[name]
        for n in range(dice.between(1, 12))
        for name in dice.some(list(kinds), 1)
    }
    own = {key for key in makers if dice.chance(0.25)}
    parent_count = int(dice.scale(5, 1500))

    def families() -> Iterator[list[Row]]:
        parents: dict[str, Row] = {}
        for family in subject.families:
            drawn = str(dice.rank(parent_count, 3))
            for row in family:
                if (parent := row.get("parent") or drawn) not in parents:
                    parents[parent] = {key: make() for key, make in makers.items()}
                row |= parents[parent] | {key: makers[key]() for key in makers if key in own}
            yield family

    columns = [
        Column(key, 0.9, [by.typo], change=0.4 if key in own else 0.1, is_context=True)
        for key in makers
    ]
    return subject._replace(columns=[*subject.columns, *columns], families=families())
