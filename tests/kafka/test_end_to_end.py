"""The whole loop: a file, adaptation, labels, a new model and a crash."""

import csv
import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import pytest

from stream_er.records import RecordKey
from stream_er.records.files import read_records
from stream_er.synthetic import people
from stream_er.training.starter import fit_starter
from tests.kafka.harness import copy_of

DATA = Path(os.environ.get("BENCHMARK_DATA") or Path(__file__).parents[3] / "shared" / "data")
FEBRL = DATA / "febrl3"


def test_generated_people(service):
    pairs = people(3000, 11)
    path = service.directory / "people.jsonl"
    rows = ({"source": item.key.source, "id": item.key.id, **item.values} for item, _ in pairs)
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    truth = {record.key: entity for record, entity in pairs}

    produce_and_adapt(service, path)
    assert pairwise_f1(service.entities(), truth) >= 0.9
    label_and_crash(service, path, truth)


@pytest.mark.skipif(not FEBRL.is_dir(), reason="needs the febrl3 set: see BENCHMARK_DATA")
def test_febrl3_from_a_starter_that_has_not_seen_it(service):
    starter, path = service.directory / "starter", FEBRL / "records.csv"
    starter.write_bytes(fit_starter(without=["febrl3"]).to_bytes())

    produce_and_adapt(service, path, model__starter=starter)
    found = service.directory / "entities.csv"
    with found.open("w", newline="") as file:
        rows = [(key.id, entity) for key, entity in service.entities().items()]
        csv.writer(file).writerows([("id", "entity_id"), *rows])
    scores = subprocess.check_output([sys.executable, DATA.parent / "score.py", FEBRL, found])
    print("febrl3:", scores.decode())
    assert json.loads(scores)["f1"] >= 0.96


def produce_and_adapt(service, path, **settings):
    service.worker(**settings)
    count = sum(1 for _ in read_records(path))
    assert f"Sent {count:,} records" in service.run("produce", path)
    assert [end > 0 for end in service.end_offsets(service.topics.records).values()] == [True] * 4
    service.settle()
    assert len(service.entities()) == count
    retrain_and_switch(service)
    assert "No retraining is due" in service.run("retrainer", "--once")


def label_and_crash(service, path, truth):
    adapted = service.switched_models()[-1]
    for left, right in pairs_to_label(truth):
        service.label(left, right, "match" if truth[left] == truth[right] else "distinct")
    service.settle()
    version = retrain_and_switch(service)
    assert version != adapted

    records = list(read_records(path))
    early, late = copy_of(records[-1], "early"), copy_of(records[-2], "late")
    service.send_records([early])
    service.latest_worker.kill()
    service.worker()
    service.send_records([late])
    service.settle()

    entities = service.entities()
    assert entities == service.entities_from_events()
    assert set(entities) == {*truth, early.key, late.key}
    assert entities[early.key] == entities[records[-1].key]
    assert entities[late.key] == entities[records[-2].key]
    assert {
        match["model"]
        for match in service.values(service.topics.matches)
        if {RecordKey(**match["left"]), RecordKey(**match["right"])} & {early.key, late.key}
    } == {version}
    assert service.values(service.topics.dead_letters) == []


def retrain_and_switch(service):
    output = service.run("retrainer", "--once")
    assert "Published model" in output
    version = output.split("Published model ")[1].split(":")[0]
    service.until(lambda: version in service.switched_models())
    return version


def pairs_to_label(truth):
    members = defaultdict(list)
    for key, entity in truth.items():
        members[entity].append(key)
    groups = [group for group in members.values() if len(group) > 1][:30]
    return [group[:2] for group in groups] + [(a[0], b[0]) for a, b in pairwise(groups)]


def pairwise_f1(found, truth):
    def pairs(groups):
        return sum(size * (size - 1) for size in Counter(groups).values())

    both = pairs((found[key], truth[key]) for key in truth)
    return 2 * both / (pairs(found.values()) + pairs(truth.values()))
