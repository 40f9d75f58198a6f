"""Pair classification on DeepMatcher's splits, for comparison with published results.

Usage: python -m benchmarks.pair_splits DATA_FOLDER

A model is adapted to the records and labels of the train and valid pairs, from a starter that has
not seen the set. Each test pair is then scored alone, with no rivals, and called at 0.5.
"""

import argparse
import csv
import random
import statistics
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import held_out, starter_settings
from stream_er.evaluation.labelled import read_labelled_set
from stream_er.matching import Model
from stream_er.matching.matcher import Matcher
from stream_er.matching.provenance import Lessons
from stream_er.records import Judgement, Record, Rules, to_record
from stream_er.training.adapting import adapt

RULES = Rules(link_only=True)


def read_pairs(path: Path, known: dict[tuple, Record]) -> list[tuple[Record, Record, bool]]:
    """The files have no ids, so rows with the same values are one record."""

    def side(row: dict[str, str], name: str) -> Record:
        values = {k.removeprefix(f"{name}_"): v for k, v in row.items() if k.startswith(f"{name}_")}
        record = to_record(values, default_source=name, default_id=str(len(known)))
        return known.setdefault((name, *values.values()), record)

    with path.open(newline="", encoding="utf-8") as file:
        return [
            (side(r, "left"), side(r, "right"), r["label"] == "1") for r in csv.DictReader(file)
        ]


def test_f1(folder: Path, starter: Model) -> float:
    known: dict[tuple, Record] = {}
    seen = [
        p for part in ("train", "valid") for p in read_pairs(folder / f"pairs_{part}.csv", known)
    ]
    labels = {(left.key, right.key): is_match for left, right, is_match in seen}
    judgements = [
        Judgement(*keys, "match" if is_match else "distinct") for keys, is_match in labels.items()
    ]
    records = random.Random(0).sample(list(known.values()), len(known))
    # No label counts as new, since there is no predecessor to check against.
    model = adapt(starter, records, judgements, Lessons(rules=RULES), [False] * len(judgements))
    lefts, rights, truth = zip(*read_pairs(folder / "pairs_test.csv", known), strict=True)
    scored = Matcher(model, RULES).score_records(lefts, rights)
    return f1_score(np.array(truth), scored["score"] >= 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder of labelled sets")
    parser.add_argument("--starters", type=Path, help="keep the refitted starters here")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.data.glob("*/pairs_test.csv"))
    sets, scores = [*map(read_labelled_set, folders)], []
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for folder, target in zip(folders, sets, strict=True):
            without = held_out(target, sets, "family")
            settings = starter_settings(without, options.starters or Path(scratch))
            scores.append(test_f1(folder, Model.starter(settings.model.starter)))
            print(f"{target.name:20}{scores[-1]:.3f}", flush=True)
    print(f"{'mean':20}{statistics.mean(scores):.3f}")


if __name__ == "__main__":
    main()
