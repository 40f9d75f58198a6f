"""What the rows of one run share, each made when it is first needed."""

import argparse
import sys
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.measuring import Cost, run, stream_er
from benchmarks.speed import people
from benchmarks.speed.jobs import Result, ask
from benchmarks.speed.report import Targets


class Resolved(NamedTuple):
    cost: Cost
    state: Path
    out: Path


class Bench(ExitStack):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__()
        self.options, self.targets = options, Targets()
        self.scratch = Path(self.enter_context(TemporaryDirectory(prefix="stream-er-speed-")))
        self._resolved: dict[int, Resolved] = {}

    def people(self, count: int) -> Path:
        folder = self.options.people / str(count)
        if not folder.exists():
            if not self.options.peers:
                sys.exit(f"{folder} is missing: give --peers, whose environment can make it")
            draft = folder.with_suffix(".draft")  # so that an interrupted run leaves no short file
            run("benchmarks.make_people", draft, count, python=self.options.peers)
            draft.rename(folder)
        return folder

    def ask_peer(self, peer: str, job: str, *paths: Path) -> Result:
        return ask(f"peers.{peer}_jobs", job, *paths, python=self.options.peers)

    def resolve(self, file: Path) -> Resolved:
        """The command, into a new store."""
        folder = Path(self.enter_context(TemporaryDirectory(dir=self.scratch)))
        state, out = folder / "state", folder / "entities.csv"
        return Resolved(stream_er("resolve", file, "--state", state, "--out", out).cost, state, out)

    def resolved(self, count: int) -> Resolved:
        if count not in self._resolved:
            self._resolved[count] = self.resolve(self.people(count) / "records.csv")
        return self._resolved[count]

    @cached_property
    def partial_store(self) -> Path:
        """It lacks the records that are to be added or searched for."""
        stored, _ = people.split(self.people(self.options.store))
        return self.resolve(people.write_csv(self.scratch / "stored.csv", stored)).state
