"""A folder from `make_people.py`, split and scored in the same way for every side."""

import csv
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path

Row = dict[str, str]

BATCHES = 5
BATCH_ROUNDS = 3  # the median round counts


def read_csv(path: Path) -> Iterator[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        yield from csv.DictReader(file)


def write_csv(path: Path, rows: list[Row]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_truth(folder: Path) -> dict[str, str]:
    return {row["id"]: row["entity"] for row in read_csv(folder / "truth.csv")}


def batch_size(count: int) -> int:
    """1,000, or less where the batches would grow the store enough to make it retrain."""
    return min(1000, count // (20 * BATCHES))


def split(folder: Path) -> tuple[list[Row], list[Row]]:
    """The rows to store, and the new ones to add or search for."""
    rows = sorted(read_csv(folder / "records.csv"), key=lambda row: row["id"])
    held_out = BATCHES * batch_size(len(rows))
    return rows[held_out:], rows[:held_out]


def f1_of(found: Mapping[str, Hashable], truth: Mapping[str, str]) -> float:
    """Over every pair that the entities imply. Both give an entity by record id."""
    ours, real = [found[record_id] for record_id in truth], truth.values()
    return 2 * _pairs(zip(ours, real, strict=True)) / (_pairs(ours) + _pairs(real))


def links_f1(folder: Path, stored: list[Row], hits: Mapping[str, list[str]]) -> float:
    """`hits` has the stored ids that were found for each new id."""
    truth = read_truth(folder)
    sizes = Counter(truth[row["id"]] for row in stored)
    claims = [truth[new] == truth[old] for new, found in hits.items() for old in found]
    return 2 * sum(claims) / max(len(claims) + sum(sizes[truth[new]] for new in hits), 1)


def _pairs(groups: Iterable[Hashable]) -> int:
    return sum(size * (size - 1) // 2 for size in Counter(groups).values())
