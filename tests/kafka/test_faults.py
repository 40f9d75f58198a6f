"""The fault run's short form, and proof that its checker can fail."""

import json
import subprocess
import sys
from collections import defaultdict

import pytest

from benchmarks.faults import checker, evidence
from benchmarks.faults.injecting import FAULTS
from benchmarks.faults.running import Plan, run

# test_workers.py and test_recovery.py cover the first two. The third needs more brokers.
KINDS = tuple(kind for kind in FAULTS if kind not in ("stop-worker", "old-backup", "broker-loss"))


@pytest.fixture(scope="module")
def outcome(brokers, tmp_path_factory):  # `brokers` checks that one can run here
    plan = Plan(1000, len(KINDS), workers=2, shards=2, session_seconds=3, kinds=KINDS)
    return run(plan, tmp_path_factory.mktemp("faults"))


def test_nothing_is_lost_or_repeated(outcome):
    assert outcome.findings == {}
    assert len(outcome.topics["records"]) > 1000 and outcome.topics["dead-letters"]
    assert {"entity", "match", "model"} <= {event["event"] for event in outcome.replayed.events}


@pytest.mark.usefixtures("brokers")
def test_the_checker_fails_a_worker_without_its_safeguards(tmp_path):
    removed = {"kinds": ("wiped-disk", "poison"), "without": ("recovery", "dead-letters")}
    found = run(Plan(150, 2, workers=1, shards=1, **removed), tmp_path).findings
    assert {"events repeated", "inputs neither applied nor dead-lettered"} <= found.keys()


def edited(message, **changes):
    return message._replace(value=json.dumps(json.loads(message.value) | changes).encode())


def last_with(messages, text):
    return [item for item in evidence.latest(messages).items() if text in item[1]][-1]


def without_a_record(messages):
    key, _ = last_with(messages, b"entity_id")
    return [item for item in messages if item.key != key]


def with_a_record_moved(messages):
    message = evidence.Message(None, *last_with(messages, b"entity_id"))
    return [*messages, edited(message, entity_id="e0")]


def with_a_late_delete(messages):
    key, _ = last_with([item for item in messages if item.key], b"surname")
    return [*messages, evidence.Message(evidence.Place("records", 0, 10**9), key, None)]


SPOILED = {
    "confirmed inputs that are not in their topic": ("records", lambda found: found[1:]),
    "inputs missing from the log": ("records", with_a_late_delete),
    "records that the inputs do not leave, with an entity": ("records", with_a_late_delete),
    "inputs changed in the log": ("records", lambda found: [edited(found[0], a="b"), *found[1:]]),
    "inputs neither applied nor dead-lettered": ("dead-letters", lambda found: found[1:]),
    "inputs dead-lettered twice": ("dead-letters", lambda found: found + found[:1]),
    "usable inputs dead-lettered": ("dead-letters", lambda found: [edited(found[0], offset=-1)]),
    "events lost": ("matches", lambda found: found[:-1]),
    "events repeated": ("matches", lambda found: found + found[-1:]),
    "events repeated with different content": (
        "matches",
        lambda found: [*found, edited(found[-1], score=0)],
    ),
    "events unlike the replay's": ("matches", lambda found: [edited(found[0], score=0)]),
    "topics whose events are out of order": ("matches", lambda found: found[::-1]),
    "events that move a record from where it was not": ("events", lambda found: found[:1] + found),
    "records that the inputs leave, with no entity": ("entities", without_a_record),
    "entities unlike the replay's": ("entities", with_a_record_moved),
    "entities unlike those that the events give": ("entities", with_a_record_moved),
    "golden records unlike their entities": ("golden", without_a_record),
    "stored items unlike the replay's": ("changelog", lambda found: found[: len(found) // 2]),
}


@pytest.mark.parametrize("finding", SPOILED)
def test_the_checker_notices_a_spoiled_topic(outcome, finding):
    name, spoil = SPOILED[finding]
    topics = defaultdict(list, outcome.topics | {name: spoil(outcome.topics[name])})
    entries = evidence.log_entries(topics)
    assert finding in checker.findings(topics, outcome.sent, entries, outcome.replayed)


def test_the_checker_imports_nothing_of_the_product():
    script = "import sys, benchmarks.faults.checker; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not [name for name in modules if name.startswith("stream_er")]
