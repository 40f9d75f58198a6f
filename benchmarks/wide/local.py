"""The operations through the library and the command line. Each takes the number of its call."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.measuring import stream_er
from benchmarks.wide.case import Case
from benchmarks.wide.inputs import Values
from stream_er import Deduplicator
from stream_er.settings import load_settings

QUESTIONS = 50


class Interface(NamedTuple):
    pid: int  # whose CPU time counts, with that of its descendants
    operations: dict[str, Callable[[int], object]]


@contextmanager
def library(case: Case) -> Iterator[Interface]:
    with Deduplicator(case.copy_of_store("library"), load_settings(case.settings_file)) as store:
        ids = [store.entity(case.key(0)).id, store.entity(case.key(1)).id]
        yield Interface(
            os.getpid(),
            {
                "search": lambda n: store.search(case.probe(n)),
                "entity": lambda n: store.entity(case.key(n)),
                "entity by id": lambda n: store.entity(ids[n % 2]),
                "explain": lambda n: store.explain(*case.pair(n)),
                "questions": lambda n: store.questions(QUESTIONS),
                "export": lambda n: store.assignments(),
                "golden export": lambda n: deque(store.entities(), 0),
                "add": lambda n: store.add(case.new(n)),
                "add batch": lambda n: store.add(case.batch(n)),
                "update": lambda n: store.add(case.changed(n)),
                "judge": lambda n: store.judge(*case.pair(n), "distinct"),
                "delete": lambda n: store.delete(case.doomed(n)),
                "retrain": lambda n: store.train(),
                "rematch": lambda n: store.pin(store.models()[-2]),
            },
        )


@contextmanager
def cli(case: Case) -> Iterator[Interface]:
    state = "--state", case.copy_of_store("cli"), *case.settings_option
    out = "--out", case.folder / "out.csv"

    def command(*arguments: object) -> None:
        stream_er(*arguments, *state)

    def resolve(rows: list[Values]) -> None:
        command("resolve", case.write("more.csv", rows), *out)

    def pair(call: int) -> list[str]:
        return [part for key in case.pair(call) for part in key]

    yield Interface(
        os.getpid(),
        {
            "search": lambda n: command("search", *map("=".join, case.probe(n).items())),
            "entity": lambda n: command("entity", *case.key(n)),
            "explain": lambda n: command("explain", *pair(n)),
            "questions": lambda n: command("review", "export", "--count", QUESTIONS, *out),
            "export": lambda n: command("export", *out),
            "golden export": lambda n: command("export", "--golden", *out),
            "add": lambda n: resolve(case.new(n)),
            "add batch": lambda n: resolve(case.batch(n)),
            "update": lambda n: resolve(case.changed(n)),
            "judge": lambda n: command("judge", *pair(n), "distinct"),
            "delete": lambda n: command("delete", *case.doomed(n)),
            "retrain": lambda n: command("train"),
            "rematch": lambda n: command("model", "rollback"),
        },
    )
