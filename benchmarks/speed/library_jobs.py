"""Our side of the rows that go through the library, on a store that `resolve` has made."""

import shutil
import tempfile
from pathlib import Path

from benchmarks.measuring import measured, seconds_of
from benchmarks.speed import people
from benchmarks.speed.jobs import Result, answer, median_round
from stream_er import Deduplicator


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
    answer(batches, search, recall)
