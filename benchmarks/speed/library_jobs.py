"""Our side of the rows that go through the library, on a store that `resolve` has made."""

import random
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.measuring import measured, seconds_of
from benchmarks.speed import people
from benchmarks.speed.jobs import Result, answer, median_round
from stream_er import Deduplicator
from stream_er.engine import Driver, View
from stream_er.engine.log import Delete, Entry, Put
from stream_er.records import Record, RecordKey
from stream_er.settings import Settings
from stream_er.storage import Store


def batches(folder: Path, state: Path) -> Result:
    stored, new = people.split(folder)
    warm_up, size, costs = stored[0] | {"id": "warm-up"}, len(new) // people.BATCHES, []
    del stored  # or the garbage collector would charge our side for walking it
    for _ in range(people.BATCH_ROUNDS):
        with (
            tempfile.TemporaryDirectory(dir=state.parent) as scratch,
            Deduplicator(shutil.copytree(state, Path(scratch, "state"))) as store,
        ):
            store.add([warm_up])
            with measured() as cost:
                for start in range(0, len(new), size):
                    store.add(new[start : start + size])
            costs.append(cost)
            found = {key.id: entity for key, entity in store.assignments().items()}
    f1 = people.f1_of(found, people.read_truth(folder))
    return Result(median_round(costs), {"F1 of the store": f1})


def changes(folder: Path, state: Path) -> Result:
    """Log entries, as a service applies them. Its figures are CPU-µs for one of each kind."""
    new = people.split(folder)[1]
    size, spent = len(new) // people.BATCHES, defaultdict(list)
    with (
        tempfile.TemporaryDirectory(dir=state.parent) as scratch,
        Store(shutil.copytree(state, Path(scratch, "state"))) as store,
        measured() as cost,
    ):
        driver = Driver(store, Settings())
        driver.engine.warm_up()
        logs = _logs_of_changes(driver.view, new)
        for start in range(0, len(new), size):  # by turns, so that other load strikes all alike
            for kind, log in logs.items():
                with measured() as batch:
                    driver.apply(log[start : start + size])
                spent[kind].append(batch)
    return Result(cost, {kind: 1e6 * median_round(own).cpu / size for kind, own in spent.items()})


def _logs_of_changes(view: View, new: list[people.Row]) -> dict[str, list[Entry]]:
    """An update gives one field another person's value."""
    dice, count = random.Random(1), len(new)
    old = view.records(dice.sample(range(len(view)), 3 * count))
    filled = [{column: value for column, value in row.items() if value} for row in new]
    keys = [RecordKey(old[0].key.source, values.pop("id")) for values in filled]
    return {
        "new": [Put(Record(*both)) for both in zip(keys, filled, strict=True)],
        "update": [
            Put(Record(record.key, record.values | dict([dice.choice([*other.items()])])))
            for record, other in zip(old, filled, strict=False)
        ],
        "uncompared": [
            Put(Record(record.key, record.values | {"updated_at": "2026-01-01"}))
            for record in old[count : 2 * count]
        ],
        "delete": [Delete(record.key) for record in old[2 * count :]],
    }


def search(folder: Path, state: Path) -> Result:
    stored, new = people.split(folder)
    hits = {}

    def look_up(row: people.Row) -> None:
        hits[row["id"]] = [hit.record.key.id for hit in store.search(row) if hit.score >= 0.5]

    with Deduplicator(state, create=False) as store:
        store.search(stored[0])  # to warm up
        with measured() as cost:
            seconds = [seconds_of(look_up, row) for row in new]
    return Result(cost, {"F1 of links": people.links_f1(folder, stored, hits)}, seconds)


def recall(folder: Path, state: Path) -> Result:
    """No call of a user's shows candidates, so this borrows the accuracy benchmark's measure."""
    from benchmarks.accuracy import blocking_recall
    from stream_er.evaluation.labelled import read_labelled_set

    with Deduplicator(state, create=False) as store, measured() as cost:
        reached = blocking_recall(store, read_labelled_set(folder))
    return Result(cost, {"recall": reached})


if __name__ == "__main__":
    answer(batches, changes, search, recall)
