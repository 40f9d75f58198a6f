"""How stable entities are: across arrival orders, as a store grows, and as one entity grows.

Usage: python -m benchmarks.stability DATA_FOLDER [orders] [growth] [crowds] [changes]
"""

import argparse
import random
import string
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import held_out, starter_settings
from stream_er import Deduplicator
from stream_er.engine.engine import load_kernels
from stream_er.engine.events import EntityEvent
from stream_er.evaluation.labelled import LabelledSet, read_labelled_set
from stream_er.evaluation.pairwise import pairwise_quality
from stream_er.records import Judgement, Record, RecordKey, Rules
from stream_er.settings.sections import ModelSettings, Settings
from stream_er.synthetic import people

PARTS = ("orders", "growth", "crowds", "changes")
ORDERED_SETS = ("febrl3", "dblp-acm", "musicbrainz-20k")
CALL = 100  # records in one call
PINNED = Settings(model=ModelSettings(pinned=True))


@contextmanager
def new_store(settings: Settings) -> Iterator[Deduplicator]:
    with tempfile.TemporaryDirectory() as folder, Deduplicator(folder, settings) as store:
        yield store


def feed(store: Deduplicator, records: Sequence[Record]) -> float:
    """Returns the CPU microseconds that a record took."""
    started = time.process_time()
    for start in range(0, len(records), CALL):
        store.add(records[start : start + CALL])
    return (time.process_time() - started) / len(records) * 1e6


def compare_orders(target: LabelledSet, settings: Settings, scratch: Path) -> None:
    adapted = scratch / "adapted.bundle"
    with new_store(settings) as store:
        store.add(target.records, rules=target.rules)
        adapted.write_bytes(store.engine.model.to_bytes())
    runs = []
    for seed in (1, 2):
        with new_store(Settings(model=ModelSettings(str(adapted), pinned=True))) as store:
            store.add([], rules=target.rules)
            feed(store, random.Random(seed).sample(target.records, len(target.records)))
            found = store.assignments()
            runs.append([found[record.key] for record in target.records])
    first = replace(target, entities=np.unique(runs[0], return_inverse=True)[1])
    f1s = " and ".join(f"{pairwise_quality(target, run).f1:.4f}" for run in runs)
    print(f"{target.name:16} agreement {pairwise_quality(first, runs[1]).f1:.4f}, F1 {f1s}")


def touched_by(store: Deduplicator, records: Sequence[Record]) -> set[RecordKey]:
    """The records to which links lead from these."""
    catalog, pairs = store.engine.catalog, store.engine.resolver.all_pairs()
    links, count = pairs[pairs["score"] >= 0], len(catalog.keys)
    graph = coo_matrix((np.ones(len(links)), (links["earlier"], links["later"])), (count, count))
    components = connected_components(graph, directed=False)[1]
    touched = np.isin(components, components[[catalog.row_of(record.key) for record in records]])
    return {catalog.keys[row] for row in np.flatnonzero(touched)}


def ids_by_members(assignments: Mapping[RecordKey, str]) -> dict[frozenset[RecordKey], str]:
    members = defaultdict(set)
    for key, entity in assignments.items():
        members[entity].add(key)
    return {frozenset(keys): entity for entity, keys in members.items()}


def grow_store() -> None:
    records = [record for record, _ in people(100_000, 11)]
    with new_store(Settings()) as store:
        store.add(records[:90_000])
        before, store.settings = store.assignments(), PINNED
        logged = dict(before)
        for event in store.add(records[90_000:]).events:
            if isinstance(event, EntityEvent) and event.change in ("merged", "split"):
                logged.update(dict.fromkeys(event.records, str(event.entity_id)))
        after = store.assignments()
        moved = {key for key in before if after[key] != before[key]}
        print(
            f"10,000 onto 90,000: {len(moved)} old records changed id, "
            f"{sum(logged[key] != after[key] for key in moved)} with no logged merge or split, "
            f"{len(moved - touched_by(store, records[90_000:]))} outside a touched component"
        )
        if not store.train().promoted:
            raise SystemExit("retraining gave no new model")
        old, new = ids_by_members(after), ids_by_members(store.assignments())
        unchanged = old.keys() & new.keys()
        renamed = sum(old[members] != new[members] for members in unchanged)
        print(
            f"retraining: {len(unchanged):,} of {len(old):,} entities unchanged, {renamed} renamed"
        )


def copies_of(record: Record, count: int, slips: int) -> list[Record]:
    """Each has from one to `slips` wrong letters, anywhere. With none they are exact."""
    dice, copies = random.Random(0), []
    for number in range(count):
        values = dict(record.values)
        for _ in range(dice.randint(min(slips, 1), slips)):
            column = dice.choice(list(values))
            text = values[column]
            at = dice.randrange(len(text))
            letter = dice.choice(string.digits if text[at].isdigit() else string.ascii_lowercase)
            values[column] = text[:at] + letter + text[at + 1 :]
        copies.append(Record(RecordKey("copies", str(number)), values))
    return copies


def grow_entity(slips: int, *, adapted: bool, master: bool) -> None:
    others = [record for record, _ in people(2000, 12, duplicates=0 if master else 0.4)]
    bounds = [0, 1000, 2000, 5000, 10_000] if slips else [0, 1000, 10_000, 50_000, 100_000]
    copies = copies_of(max(others, key=lambda record: len(record.values)), bounds[-1], slips)
    with new_store(Settings() if adapted else PINNED) as store:
        store.add(others, rules=Rules(unique_sources=frozenset(["people"] if master else [])))
        store.settings = PINNED
        times = [f"{feed(store, copies[a:b]):.0f} to {b:,}" for a, b in pairwise(bounds)]
        largest = max(map(len, ids_by_members(store.assignments())))
    print(
        f"up to {slips} slips, {'adapted' if adapted else 'cold'}{', master' * master}: "
        f"µs an arrival {', '.join(times)}; largest entity {largest:,}"
    )


def change_many(count: int) -> None:
    records = [record for record, _ in people(count * 10, 13)]
    updates = [Record(r.key, r.values | {"city": "Newtown"}) for r in records[:count]]
    keys = [record.key for record in records]
    judgements = [Judgement(a, b, "distinct") for a, b in pairwise(keys[: count + 1])]
    with new_store(Settings()) as store:
        store.add(records)
        store.settings, moments = PINNED, [time.process_time()]
        store.add(updates)
        moments.append(time.process_time())
        store.judge_all(judgements)
        moments.append(time.process_time())
        store.delete(*keys[:count])
        moments.append(time.process_time())
    update, judgement, delete = np.diff(moments) / count * 1e6
    print(
        f"{count:,} in one call, among {len(records):,}: µs an update {update:.0f}, "
        f"a judgement {judgement:.0f}, a delete {delete:.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder of labelled sets")
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--starters", type=Path, help="keep the refitted starters here")
    options = parser.parse_args()
    parts = options.parts or PARTS
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    load_kernels()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        if "orders" in parts:
            for name in ORDERED_SETS:
                target = read_labelled_set(options.data / name)
                without = held_out(target, [], "family")
                settings = starter_settings(without, options.starters or Path(scratch))
                compare_orders(target, settings, Path(scratch))
        if "growth" in parts:
            grow_store()
        if "crowds" in parts:
            for slips, adapted, master in product([0, 1, 4], [False, True], [False, True]):
                grow_entity(slips, adapted=adapted, master=master)
        if "changes" in parts:
            change_many(1000)
            change_many(5000)


if __name__ == "__main__":
    main()
