"""The speed benchmarks run at a tiny size, and count what they say. No time is checked."""

import os
import re

import pytest

from benchmarks import measuring
from benchmarks.speed import __main__ as speed
from benchmarks.speed import people
from benchmarks.speed.report import Targets
from benchmarks.wide import __main__ as wide
from benchmarks.wide.case import SMALLEST, SPARE, Case
from benchmarks.wide.inputs import INPUTS
from benchmarks.wide.timing import OPERATIONS
from stream_er import synthetic

# Two children at once, each of which fills 60 MB and spends 0.2 CPU-seconds.
FAMILY = """
import os, time
for _ in range(2):
    if os.fork() == 0:
        held = b"x" * 60_000_000
        while time.process_time() < 0.2:
            pass
        time.sleep(0.6)
        os._exit(0)
os.wait(), os.wait()
"""


def test_the_cost_of_a_command_takes_in_its_children(tmp_path, monkeypatch):
    (tmp_path / "family.py").write_text(FAMILY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    cost = measuring.run("family").cost
    assert cost.cpu >= 0.4 and 120e6 < cost.peak_bytes < 200e6


def test_f1_counts_the_pairs_that_entities_imply():
    truth, found = {"a": "x", "b": "x", "c": "x", "d": "y"}, {"a": 1, "b": 1, "c": 2, "d": 2}
    assert people.f1_of(found, truth) == 2 * 1 / (2 + 3)


def test_each_bound_of_a_target_is_judged_apart():
    targets = Targets()
    targets.at_least("speed", 1.5, 1, 2)
    targets.at_most("memory", 0.6, 0.5)
    assert re.findall("met|MISSED", str(targets)) == ["met", "MISSED", "MISSED"]


def test_the_speed_rows_run_without_peers(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("STREAM_ER_MODEL__PINNED", "true")  # training would take most of the time
    (folder := tmp_path / "400").mkdir()
    made = synthetic.people(400, 1)
    blank = dict.fromkeys((column for record, _ in made for column in record.values), "")
    people.write_csv(folder / "records.csv", [{"id": r.key.id} | blank | r.values for r, _ in made])
    people.write_csv(folder / "truth.csv", [{"id": r.key.id, "entity": e} for r, e in made])
    rows = "--rows", "batches", "changes", "search", "file", "restart", "recall"
    speed.main(speed.parse([str(tmp_path), "--file", "400", "--store", "400", *rows]))
    printed = capsys.readouterr().out
    scores = re.findall(r"(?:F1|recall)[a-z ]* ([01]\.\d+)", printed)
    assert len(scores) >= 4 and min(map(float, scores)) > 0.7
    assert "restart: seconds" in printed and "changes: deletes" in printed


@pytest.mark.parametrize("name", INPUTS)
def test_an_input_is_seeded_and_has_its_size(name):
    rows = INPUTS[name](20)
    assert len(rows) == 20 and all(rows) and rows == INPUTS[name](20)


def test_the_wide_operations_run(tmp_path):
    (settings := tmp_path / "settings.toml").write_text("model.pinned = true")
    case = Case(INPUTS["plain"](SMALLEST + SPARE), tmp_path, settings)
    quick = [name for name in OPERATIONS if name not in ("retrain", "rematch")]
    timed = {}
    for interface, wanted in ("library", quick), ("http", ["find", "overview", "models", "delete"]):
        timed |= wide.time_interface(wide.INTERFACES[interface], case, wanted)
    assert timed.keys() == set(quick)
