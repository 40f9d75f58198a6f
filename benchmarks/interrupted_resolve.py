"""`kill -9` at seeded random moments of `resolve`, then the same command, against no kill.

Run it from the repository's root: python -m benchmarks.interrupted_resolve
"""

import argparse
import io
import json
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import redirect_stderr, suppress
from pathlib import Path
from typing import NamedTuple

from stream_er import cli
from stream_er.engine.saved import MIN_SAVED_RECORDS
from stream_er.records import Record
from stream_er.storage.rocksdb import DamageError
from stream_er.storage.state import read_header
from stream_er.storage.store import FrozenStore
from stream_er.synthetic import people

_MOST_KILLS = 3  # of one trial


class Trial(NamedTuple):
    scenario: str
    stages: list[str]  # what the store held after each kill
    is_same: bool


class Resolve:
    """One command, which starts from a copy of the store `before`, or from none."""

    def __init__(
        self, directory: Path, records: Iterable[Record], before: Path | None, *options: str
    ) -> None:
        self.state, self._before = directory / "state", before
        self._out, self._lock = directory / "out.csv", self.state / "rocksdb" / "LOCK"
        directory.mkdir()
        file = directory / "people.jsonl"
        rows = ({"id": record.key.id, **record.values} for record in records)
        file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        self._arguments = ["resolve", str(file), f"--state={self.state}", f"--out={self._out}"]
        self._arguments += options

    def reset(self) -> None:
        shutil.rmtree(self.state, ignore_errors=True)
        self._out.unlink(missing_ok=True)
        if self._before:
            shutil.copytree(self._before, self.state)

    def run(self, kill_after: float | None = None, at_saving: bool = False) -> tuple[bool, float]:
        """Whether it was killed, and how long it ran.

        Times count from when it began to open the store, or to save its tables.
        """
        self._lock.unlink(missing_ok=True)
        command = [sys.executable, "-m", "stream_er", *self._arguments]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            awaited = self.state / "tables" / f"draft-{process.pid}" if at_saving else self._lock
            while not awaited.exists() and process.poll() is None:
                time.sleep(0.002)
            started = time.monotonic()
            with suppress(subprocess.TimeoutExpired):
                process.wait(kill_after)
            process.kill()
            said = process.communicate()[1]
        if process.returncode not in (0, -signal.SIGKILL):
            raise RuntimeError(f"resolve failed: {said}")
        return bool(process.returncode), time.monotonic() - started

    def finish(self) -> None:
        """The same command, in this process, which saves loading the kernels again."""
        with redirect_stderr(io.StringIO()):
            cli.main(self._arguments, standalone_mode=False)

    def result(self) -> tuple[bytes, str, int]:
        with FrozenStore(self.state) as store:
            header = read_header(store)
        assert header is not None
        return self._out.read_bytes(), header.active.model, header.last_event

    def stage(self) -> str:
        header = None
        with suppress(DamageError), FrozenStore(self.state) as store:  # it may be half made
            header = read_header(store)
        if header is None:
            return "no store"
        newest = header.pending or header.active
        model = newest.model.split("-")[0]
        saving = ", saving the tables" * any(self.state.glob("tables/draft-*"))
        return f"{header.next_serial} stored, {newest.next_serial} matched by model {model}{saving}"


def trials(
    directory: Path,
    record_count: int,
    count: int,
    seed: int,
    *options: str,
    at_saving: bool = False,
) -> Iterator[Trial]:
    """Half fill a new store. The others add to one, and update a tenth of its records."""
    dice = random.Random(seed)
    records = [record for record, _ in people(record_count, seed)]
    first = records[: record_count // 2]
    updates = [Record(old.key, dice.choice(records).values) for old in first[::10]]
    new = Resolve(directory / "new", first, None, *options)
    # An update brings another person's values, which `resolve` would take for a clash of ids.
    later = [*updates, *records[len(first) :]]
    grown = Resolve(directory / "grown", later, new.state, "--replace", *options)
    for scenario, resolve in ("a new store", new), ("updates and additions", grown):
        resolve.reset()
        resolve.finish()  # this also compiles the kernels, which must not be timed
        expected = resolve.result()
        resolve.reset()
        seconds = resolve.run(at_saving=at_saving)[1]
        for _ in range(count // 2):
            stages: list[str] = []
            while not stages:  # a run may be quicker than the one that was timed
                resolve.reset()
                for _ in range(dice.randint(1, _MOST_KILLS)):
                    if not resolve.run(dice.uniform(0, seconds), at_saving)[0]:
                        break
                    stages.append(resolve.stage())
            resolve.finish()
            yield Trial(scenario, stages, resolve.result() == expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=24_000)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--pin-model", action="store_true", help="or else most kills strike during training"
    )
    parser.add_argument(
        "--at-saving", action="store_true", help="kill while the tables are being saved"
    )
    options = parser.parse_args()
    if options.at_saving and options.records // 2 < MIN_SAVED_RECORDS:
        parser.error(f"--at-saving needs --records {2 * MIN_SAVED_RECORDS} or more")
    extra, done = ["--pin-model"] * options.pin_model, []
    with tempfile.TemporaryDirectory() as directory:
        plan = Path(directory), options.records, options.trials, options.seed, *extra
        for trial in trials(*plan, at_saving=options.at_saving):
            done.append(trial)
            print("same" if trial.is_same else "DIFFERENT", *trial[:2], sep="\t", flush=True)
    same, kills = sum(item.is_same for item in done), sum(len(item.stages) for item in done)
    print(f"{same} of {len(done)} trials gave the uninterrupted result, through {kills} kills.")
    sys.exit(same != len(done))


if __name__ == "__main__":
    main()
