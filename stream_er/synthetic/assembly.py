"""Turns generated rows into shuffled records."""

from collections.abc import Iterator, Sequence
from itertools import islice

from stream_er.records import Record, RecordKey
from stream_er.synthetic.dice import Dice

Row = tuple[dict[str, str], str]  # values, and the true entity


def check_options(
    columns: Sequence[str], known: Sequence[str], duplicates: float, noise: float
) -> None:
    if not columns or not set(columns) <= set(known):
        raise ValueError(f"columns must be some of {', '.join(known)}, not {list(columns)}")
    if not 0 <= duplicates < 1:
        raise ValueError(f"duplicates must be at least 0 and below 1, not {duplicates}")
    if noise < 0:
        raise ValueError(f"noise must be at least 0, not {noise}")


def extra_copies(dice: Dice, duplicates: float) -> int:
    """A geometric count, so that the share `duplicates` of all records repeats an entity."""
    copies = 0
    while dice.chance(duplicates):
        copies += 1
    return copies


def assemble(
    rows: Iterator[Row], count: int, columns: Sequence[str], source: str, dice: Dice
) -> list[tuple[Record, str]]:
    """The first `count` rows that hold anything. Ids follow the shuffle, so they tell nothing."""
    chosen = (({c: row[c] for c in columns if row[c]}, entity) for row, entity in rows)
    kept = list(islice((row for row in chosen if row[0]), count))
    dice.shuffle(kept)
    return [
        (Record(RecordKey(source, str(number)), values), entity)
        for number, (values, entity) in enumerate(kept, start=1)
    ]
