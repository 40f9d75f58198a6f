"""Search by words in a large store: is each person found by their surname, and how quickly?

    python -m benchmarks.word_search RECORDS.csv STATE

RECORDS.csv is from `make_people.py`, and STATE is its `resolve`. Each part works on a copy of that.
"""

import argparse
import random
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks import measuring
from benchmarks.measuring import measured
from benchmarks.serving import Requests, serving
from benchmarks.speed.people import Row, read_csv
from stream_er import Deduplicator
from stream_er.search.query import Tiers, tiers
from stream_er.storage.search_folder import search_folder
from tests.web.harness import Client

_SEARCHES = 5000
_PROGRESS = 10_000  # surnames between two lines of output


def speed(state: Path, rows: list[Row]) -> None:
    with serving(state) as (api, pid):
        _build(api, pid, rows)
        _search(api, pid, rows)
    size = sum(file.stat().st_size for file in search_folder(state).iterdir())
    cold = measuring.stream_er("search", "smith", "--state", state).cost
    print(f"The index: {size / 1e6:.0f} MB\nThe command, from a cold process: {cold}")


def _build(api: Client, pid: int, rows: list[Row]) -> None:
    dice, timed = random.Random(1), Requests(api, pid)

    def add_while(source: str, goes_on: Callable[[], bool]) -> None:
        while goes_on():
            copy = dice.choice(rows) | {"source": source, "id": str(len(timed))}
            timed.post("/api/records", records=[copy])
            time.sleep(0.02)
        timed.report(f"Adding a record {source} the build")

    add_while("before", lambda: len(timed) < 1000)
    with measured(pid) as cost, ThreadPoolExecutor(1) as thread:
        build = thread.submit(api.find, "")
        add_while("during", lambda: not build.done())
    print(f"The build, with those additions: {cost.cpu:.1f} CPU-s, {cost.wall:.1f} s")


def _search(api: Client, pid: int, rows: list[Row]) -> None:
    dice, timed = random.Random(2), Requests(api, pid)
    sample = dice.choices([row for row in rows if row["surname"]], k=_SEARCHES)
    for row in sample:
        timed.post("/api/find", text=row["surname"])
    timed.report("A record's surname")

    for row in sample[:500]:
        timed.post("/api/find", text=" ".join(_values(row)))
    timed.report("All its values")

    hits = 0
    for row in [r for r in sample if min(len(r["first_name"]), len(r["surname"])) > 2][:1000]:
        cuts = [(name, dice.randrange(len(name))) for name in (row["first_name"], row["surname"])]
        page = timed.post("/api/find", text=" ".join(n[:at] + n[at + 1 :] for n, at in cuts))
        hits += any(found["record"]["key"]["id"] == row["id"] for found in page["found"])
    timed.report(f"Both names less a letter each (on the first page: {hits / len(timed):.1%})")

    for row in sample[:500]:
        api.post("/api/records", records=[row | {"phone": str(dice.randrange(10**10))}])
        timed.post("/api/find", text=row["surname"])
    timed.report("Its surname, right after it is updated")


def recall(state: Path, rows: list[Row]) -> None:
    """Each surname gets a page with room only for the records that have it as some value."""
    room = Counter(value for row in rows for value in {v.replace(" ", "") for v in _values(row)})
    holders = defaultdict(set)
    for row in rows:
        if row["surname"]:
            holders[row["surname"]].add(row["id"])
    missed = total = 0
    with Deduplicator(state) as store, patch("stream_er.search.finding.tiers", _exact_tiers):
        for count, (surname, ids) in enumerate(holders.items(), 1):
            page = store.find(surname, limit=room[surname]).found
            missed += len(ids - {found.record.key.id for found in page})
            total += len(ids)
            if count % _PROGRESS == 0 or count == len(holders):
                names = f"{count:,} of {len(holders):,} surnames"
                print(f"After {names}, not found: {missed} of {total:,} records", flush=True)


def _exact_tiers(text: str, tenant: str, named: Sequence[int]) -> Tiers:
    """Similar records come after the exact ones, and counting them would take most of the time."""
    exact = tiers(text, tenant, named).exact
    return Tiers(exact, [], exact[-1])


def _values(row: Row) -> list[str]:
    return [text for column, text in row.items() if column not in ("id", "source")]


def main() -> None:
    parts = {part.__name__: part for part in (speed, recall)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("records", type=Path)
    parser.add_argument("state", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    rows = list(read_csv(options.records))
    no_index = shutil.ignore_patterns(search_folder(options.state).name)
    for name in options.parts:
        print(measuring.machine(), flush=True)
        with TemporaryDirectory() as folder:
            parts[name](
                shutil.copytree(options.state, Path(folder, "state"), ignore=no_index), rows
            )


if __name__ == "__main__":
    main()
