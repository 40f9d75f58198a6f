"""Search by words in a large store: is each person found by their surname, and how quickly?

    python -m benchmarks.word_search RECORDS.csv STATE

RECORDS.csv is from `make_people.py`, and STATE is its `resolve`. The store is copied first.
"""

import argparse
import random
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import measuring
from benchmarks.measuring import measured, percentile, seconds_of
from benchmarks.speed.people import Row, read_csv
from stream_er import Deduplicator
from stream_er.storage.search_folder import search_folder
from tests.web.harness import Client


def report(what: str, seconds: Iterable[float]) -> None:
    times = [1000 * item for item in seconds]
    spread = f"median {percentile(times, 50):.1f} ms, 99% within {percentile(times, 99):.1f} ms"
    print(f"{what}: {spread}, longest {max(times):.1f} ms, of {len(times):,}", flush=True)


def with_typos(row: Row, dice: random.Random) -> str:
    names = row["first_name"], row["surname"]
    cuts = (dice.randrange(len(name)) for name in names)
    return " ".join(name[:at] + name[at + 1 :] for name, at in zip(names, cuts, strict=True))


def on_server(api: Client, pid: int, rows: list[Row], count: int) -> None:
    def find(text: str) -> dict:
        return api.post("/api/find", text=text)

    def update(row: Row) -> None:
        api.post("/api/records", records=[row | {"phone": str(dice.randrange(10**10))}])

    def arrivals(name: str, goes_on: Callable[[int], bool]) -> list[float]:
        """The time of each, for copies of stored records under the source `name`."""
        times: list[float] = []
        while goes_on(len(times)):
            row = dice.choice(rows) | {"source": name, "id": str(len(times))}
            times.append(seconds_of(lambda row=row: api.post("/api/records", records=[row])))
            time.sleep(0.02)
        return times

    dice = random.Random(1)
    report("Adding a record, with no index", arrivals("before", lambda done: done < 500))
    with measured(pid) as cost, ThreadPoolExecutor(1) as thread:
        build = thread.submit(api.find, "")
        meanwhile = arrivals("meanwhile", lambda done: not build.done())
    print(f"Building the index, with those arrivals: {cost.cpu:.1f} CPU-s, {cost.wall:.1f} s")
    report("Adding a record, during the build", meanwhile)

    named = [row for row in rows if min(len(row["first_name"]), len(row["surname"])) > 2]
    sample = dice.sample([row for row in rows if row["surname"]], count)
    report("A record's surname", [seconds_of(find, row["surname"]) for row in sample])
    report("All its values", [seconds_of(find, _all_values(row)) for row in sample[: count // 10]])
    times, hits = [], 0
    for row in dice.sample(named, count // 5):
        started = time.perf_counter()
        page = find(with_typos(row, dice))["found"]
        times.append(time.perf_counter() - started)
        hits += any(found["record"]["key"]["id"] == row["id"] for found in page)
    report(f"Both names less a letter each ({hits / len(times):.1%} on the first page)", times)
    times = []
    for row in sample[: count // 10]:
        update(row)
        times.append(seconds_of(find, row["surname"]))
    report("Its surname, right after it is updated", times)


def _all_values(row: Row) -> str:
    return " ".join(text for column, text in row.items() if column not in ("id", "source"))


def check_every_record(state: Path, rows: list[Row]) -> None:
    holders = defaultdict(set)
    for row in rows:
        if row["surname"]:
            holders[row["surname"]].add(row["id"])
    missed = 0
    with Deduplicator(state) as store:
        for surname, ids in holders.items():
            exact = store.find(surname, limit=0).exact
            missed += len(ids - {f.record.key.id for f in store.find(surname, limit=exact).found})
    total = sum(map(len, holders.values()))
    print(f"Not found by their own surname: {missed} of {total:,} records, {len(holders):,} names")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("records", type=Path)
    parser.add_argument("state", type=Path)
    parser.add_argument("--searches", type=int, default=5000)
    options = parser.parse_args()
    rows = list(read_csv(options.records))
    print(measuring.machine())
    with TemporaryDirectory() as folder:
        ignored = shutil.ignore_patterns(search_folder(options.state).name)
        state = shutil.copytree(options.state, Path(folder, "state"), ignore=ignored)
        command = [sys.executable, "-m", "stream_er", "serve", "--state", state, "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(w for line in server.stderr for w in line.split() if "http://" in w)
                on_server(Client(url), server.pid, rows, options.searches)
            finally:
                server.terminate()
        size = sum(file.stat().st_size for file in search_folder(state).iterdir())
        cold = measuring.stream_er("search", rows[0]["surname"] or "smith", "--state", state).cost
        print(f"The index: {size / 1e6:.0f} MB\nThe command, from a cold process: {cold}")
        check_every_record(state, rows)


if __name__ == "__main__":
    main()
