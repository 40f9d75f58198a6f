"""One input at one size: its file, its store, and what each operation is given."""

import csv
import shutil
from functools import cached_property
from pathlib import Path

from benchmarks.measuring import Cost, stream_er
from benchmarks.wide.inputs import Values

SOURCE = "wide"
MOST_CALLS = 100  # of one operation
BATCH = 200  # 1,000 long texts would pass the API's limit on a request
MOST_BATCHES = 2  # more would make a store of 2,000 retrain itself
SPARE = 3 * MOST_CALLS + MOST_BATCHES * BATCH  # rows that are not stored at first
SMALLEST = 3 * MOST_CALLS

Key = tuple[str, str]


class Case:
    """Calls are numbered. No operation reads a record that an earlier one has deleted."""

    def __init__(self, values: list[Values], folder: Path, settings_file: Path | None) -> None:
        self._rows = [{"id": str(n), "source": SOURCE} | row for n, row in enumerate(values)]
        self.size, self.folder, self.settings_file = len(values) - SPARE, folder, settings_file
        self.settings_option = ("--settings", settings_file) if settings_file else ()
        self.file = self.write("records.csv", self._rows[: self.size])

    def write(self, name: str, rows: list[Values]) -> Path:
        with (self.folder / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(c for row in rows for c in row)))
            writer.writeheader()
            writer.writerows(rows)
        return self.folder / name

    @cached_property
    def resolving(self) -> Cost:
        options = "--state", self.folder / "resolved", "--out", self.folder / "out.csv"
        return stream_er("resolve", self.file, *options, *self.settings_option).cost

    def copy_of_store(self, name: str) -> Path:
        _ = self.resolving
        return shutil.copytree(self.folder / "resolved", self.folder / name)

    def key(self, call: int) -> Key:
        return SOURCE, str(call)

    def pair(self, call: int) -> tuple[Key, Key]:
        return self.key(call), self.key(MOST_CALLS + call)

    def doomed(self, call: int) -> Key:
        return self.key(2 * MOST_CALLS + call)

    def probe(self, call: int) -> Values:
        row = self._rows[self.size + call]
        return {column: value for column, value in row.items() if column not in ("id", "source")}

    def new(self, call: int) -> list[Values]:
        return [self._rows[self.size + MOST_CALLS + call]]

    def changed(self, call: int) -> list[Values]:
        return [self._rows[self.size + 2 * MOST_CALLS + call] | {"id": str(call)}]

    def batch(self, call: int) -> list[Values]:
        start = self.size + 3 * MOST_CALLS + call * BATCH
        return self._rows[start : start + BATCH]
