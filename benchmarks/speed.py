"""`resolve` on one labelled set as a whole process, then single calls on the store that it made.

Usage: python -m benchmarks.speed SET_FOLDER     (on Linux)
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.accuracy import f1_of
from stream_er import Deduplicator, Record, RecordKey
from stream_er.engine.rehearsal import rehearse
from stream_er.evaluation.labelled import read_labelled_set
from stream_er.settings.sections import ModelSettings, Settings


def run(*arguments: object) -> tuple[float, float, float]:
    """CPU seconds, wall seconds and peak memory in GB."""
    started, command = time.monotonic(), [sys.executable, "-m", "stream_er", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss / 1e6


def time_calls(name: str, call: Callable[[int], object], count: int) -> None:
    seconds = []
    for number in range(count):
        started = time.perf_counter()
        call(number)
        seconds.append(time.perf_counter() - started)
    median, p99 = np.percentile(seconds, [50, 99]) * 1000
    print(f"{name:24}median {median:8.2f} ms   p99 {p99:8.2f} ms")


def time_library(store: Deduplicator, records: list[Record]) -> None:
    def copy(n: int, source: str) -> Record:
        return Record(RecordKey(source, str(n)), records[n % len(records)].values)

    time_calls("search", lambda n: store.search(records[n].values), 1000)
    time_calls("entity", lambda n: store.entity(records[n].key), 1000)
    time_calls("explain", lambda n: store.explain(records[n].key, records[n + 1].key), 50)
    time_calls("add 1", lambda n: store.add([copy(n, "one")]), 300)
    time_calls(
        "add 1,000", lambda n: store.add([copy(n * 1000 + i, "many") for i in range(1000)]), 10
    )
    time_calls("update", lambda n: store.add([Record(records[n].key, records[-n - 1].values)]), 200)
    time_calls(
        "judge", lambda n: store.judge(records[n].key, records[n + 300].key, "distinct"), 200
    )
    time_calls("delete", lambda n: store.delete(records[n].key), 200)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a labelled set with no rules")
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as scratch:
        small, out, state = (Path(scratch, name) for name in ("small.csv", "out.csv", "state"))
        with (folder / "records.csv").open() as file:
            small.write_text("".join(file.readline() for _ in range(101)))
        run("demo", "--records", 500)  # so that no figure includes compiling
        print(f"{'--help':24}{run('--help')[1]:.2f} s")
        wall = run("resolve", small, "--state", Path(scratch, "small"), "--out", out)[1]
        print(f"{'resolve 100 rows':24}{wall:.2f} s")
        cpu, wall, memory = run("resolve", folder / "records.csv", "--state", state, "--out", out)
        target = read_labelled_set(folder)
        count = len(target.records)
        print(
            f"{f'resolve {count:,} rows':24}{cpu:.1f} CPU-s, {wall:.1f} s, {memory:.2f} GB, "
            f"{count / cpu:,.0f} records per CPU-s"
        )
        rehearse()
        started = time.monotonic()
        with Deduplicator(state, Settings(model=ModelSettings(pinned=True))) as store:
            store.search(target.records[0].values)
            print(f"{'open and first search':24}{time.monotonic() - started:.1f} s")
            print(f"{'F1':24}{f1_of(store, target):.3f}")
            time_library(store, target.records)


if __name__ == "__main__":
    main()
