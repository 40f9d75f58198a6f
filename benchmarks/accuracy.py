"""F1 on labelled sets, each with its family left out of the starter's sources.

Usage: python -m benchmarks.accuracy DATA_FOLDER [SET ...] [--answers 200] [--cut 10000]

A family is the sets whose names begin alike, such as dblp-acm and dblp-scholar. A name such as
cora.opaque is another shape of its set.
"""

import argparse
import csv
import json
import random
import re
import statistics
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from msgspec import structs
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from stream_er import Deduplicator
from stream_er.cli import main as stream_er_command
from stream_er.engine.engine import load_kernels
from stream_er.evaluation.labelled import LabelledSet, read_labelled_set
from stream_er.evaluation.pairwise import Quality, pairwise_quality
from stream_er.matching import Model
from stream_er.matching.candidates import Candidates
from stream_er.records import Judgement, RecordKey
from stream_er.settings.sections import ModelSettings, Settings
from stream_er.training.sources import Library
from stream_er.training.starter import fit_starter

ROUNDS = (5, 10, 15, 20, 35, 50, 100, 150, 200)  # answers after each
KIN = {"zotero": "sr"}  # both are exports from literature reviews
library = cache(Library.packaged)


def family(name: str) -> str:
    first = re.split("[-.]", name)[0]
    return KIN.get(first, first)


def held_out(target: LabelledSet, sets: list[LabelledSet], leave_out: str) -> set[str]:
    """With `leave_out` "domain", also those of `sets` that have the target's domain."""
    same_domain = {s.name for s in sets if leave_out == "domain" and s.domain == target.domain}
    sources = Model.starter().provenance.sources
    return {name for name in sources if family(name) == family(target.name) or name in same_domain}


def starter_settings(without: set[str], folder: Path) -> Settings:
    if not without:
        return Settings()
    path = folder / f"without-{'+'.join(sorted(without))[:200]}.bundle"
    if not path.exists():
        path.write_bytes(fit_starter(without, library()).to_bytes())
    return Settings(model=ModelSettings(starter=str(path)))


def cut(target: LabelledSet, size: int) -> LabelledSet:
    """Whole entities at random, up to that many records."""
    order = np.random.default_rng(0).permutation(target.entities.max() + 1)
    kept = order[np.bincount(target.entities)[order].cumsum() <= size]
    rows = np.flatnonzero(np.isin(target.entities, kept))
    records = [target.records[row] for row in rows]
    return replace(target, records=records, entities=target.entities[rows])


def quality_of(store: Deduplicator, target: LabelledSet) -> Quality:
    found = store.assignments()
    return pairwise_quality(target, [found[record.key] for record in target.records])


def blocking_recall(store: Deduplicator, target: LabelledSet) -> float:
    """The recall that a perfect classifier would reach, with links followed transitively."""
    model, count = store.model(), len(target.records)
    rows, partners = Candidates(model.encoder, model.bands, target.rules).add(target.records)
    true = target.entities[rows] == target.entities[partners]
    links = coo_matrix((np.ones(true.sum()), (rows[true], partners[true])), (count, count))
    return pairwise_quality(target, connected_components(links)[1].tolist()).recall


def answer_questions(store: Deduplicator, count: int, label_of) -> None:
    pairs = [(question.left.key, question.right.key) for question in store.questions(count)]
    store.judge_all(Judgement(*pair, label_of(*pair)) for pair in pairs)
    store.train()


def answer_in_a_sheet(state: Path, count: int, label_of) -> None:
    """The same, through `review export`, `review import` and `train`."""

    def run(*arguments: object) -> None:
        line = [*map(str, arguments), "--state", str(state)]
        CliRunner().invoke(stream_er_command, line, catch_exceptions=False)

    with tempfile.TemporaryDirectory() as folder:
        sheet = Path(folder, "questions.csv")
        run("review", "export", "--count", count, "--out", sheet)
        with sheet.open(newline="", encoding="utf-8-sig") as file:
            header, *rows = (row[:4] for row in csv.reader(file))
        lines = [[*row, label_of(RecordKey(*row[:2]), RecordKey(*row[2:]))] for row in rows]
        with sheet.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([[*header, "label"], *lines])
        run("review", "import", sheet)
    run("train")


def learning_curve(
    state: Path, settings: Settings, target: LabelledSet, count: int, wrong: float = 0
) -> dict:
    """F1 after each round, as the truth answers. The share `wrong` of its answers are flipped."""
    entity = dict(zip((record.key for record in target.records), target.entities, strict=True))
    dice, curve, asked = random.Random(0), {}, 0

    def label_of(a: RecordKey, b: RecordKey) -> str:
        return "match" if (entity[a] == entity[b]) != (dice.random() < wrong) else "distinct"

    # A store keeps its model, but the commands would not know the other settings.
    uses_commands = structs.replace(settings, model=ModelSettings()) == Settings()
    for total in [*(n for n in ROUNDS if n < count), count]:
        if uses_commands:
            answer_in_a_sheet(state, total - asked, label_of)
        with Deduplicator(state, settings) as store:
            if not uses_commands:
                answer_questions(store, total - asked, label_of)
            asked, curve[total] = total, quality_of(store, target).f1
            if total in (20, count):
                curve[f"{total} unanswered"] = f1_without_answers(store, target)
    return curve


def f1_without_answers(store: Deduplicator, target: LabelledSet) -> float:
    """Of the model in a store with no judgements, over the pairs that were not answered."""
    with tempfile.TemporaryDirectory() as folder, Deduplicator(folder, store.settings) as other:
        other.pin(store.model())
        other.add(target.records, rules=target.rules)
        found = other.assignments()
    pairs = [(j.left, j.right) for j in store.judgements()]
    entities = [found[record.key] for record in target.records]
    return pairwise_quality(target, entities, without=pairs).f1


def measure(
    target: LabelledSet, settings: Settings, answers: int = 0, seed: int = 0, wrong: float = 0
) -> dict:
    """Seed 0 keeps the file's order, and others shuffle it."""
    records = random.Random(seed).sample(target.records, len(target.records)) if seed else None
    with tempfile.TemporaryDirectory() as folder, Deduplicator(folder, settings) as store:
        started = time.process_time()
        store.add(records or target.records, rules=target.rules)
        speed = len(store) / (time.process_time() - started)
        assessment = store.model().provenance.assessment
        figures = quality_of(store, target)._asdict() | {
            "joined": 1 - len(set(store.assignments().values())) / len(store),
            "expected": assessment.precision if assessment else float("nan"),
            "unsure": bool(assessment and assessment.is_unsure),
            "speed": speed,
        }
        if answers:
            store.close()
            return figures | learning_curve(Path(folder), settings, target, answers, wrong)
        return figures | {"blocking": blocking_recall(store, target)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder of labelled sets")
    parser.add_argument("sets", nargs="*", help="the names of some, or folders elsewhere")
    parser.add_argument("--leave-out", choices=["family", "domain", "nothing"], default="family")
    parser.add_argument("--answers", type=int, default=0, help="answer this many questions")
    parser.add_argument("--wrong", type=float, default=0, help="the share of answers to flip")
    parser.add_argument("--cut", type=int, help="keep at most this many records of a set")
    parser.add_argument("--seed", type=int, default=0, help="shuffles the arrival order")
    parser.add_argument("--starters", type=Path, help="keep the refitted starters here")
    parser.add_argument("--json", type=Path, help="add each set's figures to this file")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.data.glob("*/truth.csv"))
    sets = list(map(read_labelled_set, folders)) if options.leave_out == "domain" else []
    load_kernels()
    columns = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for folder in [options.data / name for name in options.sets] or folders:
            target = read_labelled_set(folder)
            target = cut(target, options.cut) if options.cut else target
            is_whole = options.leave_out == "nothing"
            without = set() if is_whole else held_out(target, sets, options.leave_out)
            settings = starter_settings(without, options.starters or Path(scratch))
            figures = measure(target, settings, options.answers, options.seed, options.wrong)
            shown = (
                f"{key} {value:.{0 if key == 'speed' else 3}f}" for key, value in figures.items()
            )
            print(f"{target.name:28}{len(target.records):8,}", *shown, sep="  ", flush=True)
            if options.json:
                with options.json.open("a") as file:
                    print(json.dumps({"set": target.name} | figures), file=file)
            if len(set(target.entities.tolist())) < len(target.records):  # or F1 means nothing
                for key, value in figures.items():
                    columns[key].append(float(value))
    print("mean", *(f"{key} {statistics.mean(row):.3f}" for key, row in columns.items()), sep="  ")


if __name__ == "__main__":
    main()
