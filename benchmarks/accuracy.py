"""F1, blocking recall and speed on labelled sets, each with itself left out of the sources.

Usage: python benchmarks/accuracy.py DATA_FOLDER [SET ...] [--leave-out domain] [--labels 200]

Sets whose names begin alike, such as dblp-acm and dblp-scholar, share records and leave together.
"""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from stream_er import Deduplicator
from stream_er.engine.engine import load_kernels
from stream_er.evaluation.labelled import LabelledSet, read_labelled_set
from stream_er.evaluation.pairwise import pairwise_quality
from stream_er.matching.candidates import Candidates
from stream_er.records import Judgement
from stream_er.settings.sections import ModelSettings, Settings
from stream_er.training.sources import read_library
from stream_er.training.starter import fit_starter, generated_sets

LABEL_ROUNDS = 4


def held_out(target: LabelledSet, sets: list[LabelledSet], leave_out: str) -> set[str]:
    family = target.name.split("-")[0]
    return {
        other.name
        for other in sets
        if other.name.split("-")[0] == family
        or (leave_out == "domain" and other.domain == target.domain)
    } & read_library().keys()


def starter_settings(without: set[str], folder: Path) -> Settings:
    path = folder / f"without-{'+'.join(sorted(without))[:200]}.bundle"
    if not path.exists():
        path.write_bytes(fit_starter(without).to_bytes())
    return Settings(model=ModelSettings(starter=str(path)))


def f1_of(store: Deduplicator, target: LabelledSet) -> float:
    found = store.assignments()
    return pairwise_quality(target, [found[record.key] for record in target.records]).f1


def blocking_recall(store: Deduplicator, target: LabelledSet) -> float:
    """The recall that a perfect classifier would reach, with links followed transitively."""
    model, count = store.engine.model, len(target.records)
    rows, partners = Candidates(model.encoder, model.bands, target.rules).add(target.records)
    true = target.entities[rows] == target.entities[partners]
    links = coo_matrix((np.ones(true.sum()), (rows[true], partners[true])), (count, count))
    return pairwise_quality(target, connected_components(links)[1].tolist()).recall


def answer_questions(store: Deduplicator, target: LabelledSet, count: int) -> None:
    entity = dict(zip((record.key for record in target.records), target.entities, strict=True))
    for _ in range(LABEL_ROUNDS):
        pairs = [(q.left.key, q.right.key) for q in store.questions(count // LABEL_ROUNDS)]
        store.judge_all(
            Judgement(a, b, "match" if entity[a] == entity[b] else "distinct", at=time.time())
            for a, b in pairs
        )
        store.train()


def measure(target: LabelledSet, settings: Settings, labels: int, seed: int) -> list[float]:
    """Seed 0 keeps the file's order, and others shuffle it."""
    records = random.Random(seed).sample(target.records, len(target.records)) if seed else None
    with tempfile.TemporaryDirectory() as folder, Deduplicator(folder, settings) as store:
        started = time.process_time()
        store.add(records or target.records, rules=target.rules)
        speed = len(store) / (time.process_time() - started)
        figures = [f1_of(store, target), blocking_recall(store, target), speed]
        if labels:
            answer_questions(store, target, labels)
            figures.append(f1_of(store, target))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder of labelled sets")
    parser.add_argument("sets", nargs="*", help="the names of some, or folders elsewhere")
    parser.add_argument("--leave-out", choices=["set", "domain"], default="set")
    parser.add_argument("--labels", type=int, default=0, help="answer this many review questions")
    parser.add_argument("--seeds", type=int, default=1, help="how many arrival orders")
    parser.add_argument("--starters", type=Path, help="keep the refitted starters here")
    options = parser.parse_args()
    sets = [read_labelled_set(path.parent) for path in sorted(options.data.glob("*/truth.csv"))]
    targets = [read_labelled_set(options.data / name) for name in options.sets] or sets
    sets = [*sets, *generated_sets()]
    load_kernels()
    labelled = f"  F1 with {options.labels} labels" if options.labels else ""
    print(
        f"{'set':20}{'records':>8}{'F1':>7}{'blocking recall':>17}{'records/CPU-s':>15}{labelled}"
    )
    f1s = []
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for target in targets:
            without = held_out(target, sets, options.leave_out)
            settings = starter_settings(without, options.starters or Path(scratch))
            for seed in range(options.seeds):
                f1, recall, speed, *more = measure(target, settings, options.labels, seed)
                f1s.append([f1, *more])
                print(
                    f"{target.name:20}{len(target.records):8,}{f1:7.3f}{recall:17.3f}{speed:15,.0f}",
                    *(f"{figure:19.3f}" for figure in more),
                    flush=True,
                )
    print("mean F1", *(f"{statistics.mean(column):.3f}" for column in zip(*f1s, strict=True)))


if __name__ == "__main__":
    main()
