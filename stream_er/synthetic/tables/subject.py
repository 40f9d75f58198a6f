"""What a table can be about."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from stream_er.synthetic.dice import Dice

Row = dict[str, str]
Rewrite = Callable[[str, Dice], str]


class Column(NamedTuple):
    names: str  # the key in a row, and then other headers for it, between spaces
    share: float  # of tables that have it; from 1, it is seldom left blank either
    errors: Sequence[Rewrite] = ()
    styles: Sequence[Rewrite] = ()  # other correct ways to write it, common even in clean tables
    change: float = 0.0  # at most, how often it truly differs between an entity's records
    changes_with: str = ""  # the column whose changes it follows
    is_context: bool = False  # it never tells two entities apart
    shown: Rewrite | None = None  # what any one record has of the value, such as a few of a list

    @property
    def key(self) -> str:
        return self.names.split()[0]


class Subject(NamedTuple):
    columns: Sequence[Column]
    families: Iterator[list[Row]]  # each is one entity, or several that look alike
    has_namesakes: bool = False  # so two entities may be equal in every column
    # Makes a row into another entity's, by changing as little as that takes, from a stranger's row.
    near_twin: Callable[[Row, Row, Dice], Row] | None = None


def differing_in(*choices: str) -> Callable[[Row, Row, Dice], Row]:
    """A `near_twin` that takes the columns of one of these lists from the stranger."""
    return lambda row, other, dice: row | {key: other[key] for key in dice.pick(choices).split()}
