"""dedupe's gazetteer, with a model from 200 labels that its own active learner asks for."""

import os

os.environ["JOBLIB_MULTIPROCESSING"] = "0"  # it trains on every core, whatever `num_cores` says

import html
import random
import re
from collections.abc import Iterable
from pathlib import Path

import dedupe
import numpy as np

from benchmarks.measuring import measured, seconds_of
from benchmarks.speed import people
from benchmarks.speed.jobs import Result, answer

_FIELDS = ("first_name", "surname", "dob", "street", "city", "postcode", "email", "phone")
_LABELS = 200
_SEARCHES = 200


def _clean(value: str) -> str | None:
    value = re.sub(r"[-']", "", html.unescape(value).lower())
    return " ".join(re.sub(r'[,/:;"()]', " ", value).split()).strip(". ") or None


def _by_id(rows: Iterable[people.Row]) -> dict[str, dict]:
    return {r["id"]: {"id": r["id"], **{name: _clean(r[name]) for name in _FIELDS}} for r in rows}


def learn(folder: Path, model_file: Path) -> Result:
    random.seed(1)
    np.random.seed(1)
    data, truth = _by_id(people.read_csv(folder / "records.csv")), people.read_truth(folder)
    variables = [
        dedupe.variables.ShortString(name, has_missing=not all(r[name] for r in data.values()))
        for name in _FIELDS
    ]
    model = dedupe.Dedupe(variables, num_cores=0, in_memory=True)
    with measured() as cost:
        model.prepare_training(data)
        for _ in range(_LABELS):
            a, b = model.uncertain_pairs()[0]
            label = "match" if truth[a["id"]] == truth[b["id"]] else "distinct"
            model.mark_pairs({"match": [], "distinct": []} | {label: [(a, b)]})
        model.train()
    with model_file.open("wb") as file:
        model.write_settings(file)
    return Result(cost, {})


def search(folder: Path, model_file: Path) -> Result:
    with model_file.open("rb") as file:
        gazetteer = dedupe.StaticGazetteer(file, num_cores=0)
    stored, new = people.split(folder)
    gazetteer.index(_by_id(stored))
    hits = {}

    def look_up(record: dict) -> None:
        found = gazetteer.search({record["id"]: record}, threshold=0.5, n_matches=None)
        hits[record["id"]] = [str(old) for _, matches in found for old, _ in matches]

    asked = _by_id(new[:_SEARCHES]).values()
    with measured() as cost:
        seconds = [seconds_of(look_up, record) for record in asked]
    return Result(cost, {"F1 of links": people.links_f1(folder, stored, hits)}, seconds)


if __name__ == "__main__":
    answer(learn, search)
