"""Runs the guide from history to live alerts, and checks the Faust records against real topics."""

import csv
import json
import shlex
import subprocess
import sys

import faust
import pytest

from stream_er.synthetic import PERSON_COLUMNS, people
from stream_er_agents.faust_records import LabelMessage, RecordRef, public_topics
from stream_er_agents.messages.labels import decode_label
from tests.kafka import harness
from tests.kafka.test_operating import cli
from tests.test_docs import ROOT, blocks


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["source", "id", *PERSON_COLUMNS])
        writer.writeheader()
        writer.writerows(rows)


def exported(service):
    with (service.directory / "entities.csv").open(newline="") as file:
        return {row["id"]: row["entity_id"] for row in csv.DictReader(file)}


@pytest.fixture
def example_app(service):
    """Starts the example, and gives the file that has what it prints."""
    kafka, printed, started = service.settings.kafka, service.directory / "app.log", []

    def start(script, *arguments):
        env = harness.environment(kafka__brokers=kafka.brokers, kafka__prefix=kafka.prefix)
        with printed.open("wb") as log:
            command = [sys.executable, ROOT / script, *arguments]
            options = {"env": env, "cwd": service.directory, "stdout": log, "stderr": log}
            started.append(subprocess.Popen(command, **options))
        return printed

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_the_guide(service, example_app, monkeypatch):
    monkeypatch.chdir(service.directory)
    rows = [{"source": "crm", "id": r.key.id, **r.values} for r, _ in people(400, 7)]
    write_csv(service.directory / "history.csv", rows)
    write_csv(service.directory / "today.csv", [rows[5], rows[0] | {"id": "new"}])
    said = {}
    for line in "".join(blocks("guides/production.md", "sh")).splitlines():
        program, command, *rest = shlex.split(line)
        if program == "python":
            printed = example_app(command, *rest[:-1])
        elif command == "worker":
            before = exported(service)
            assert {key.id: entity for key, entity in service.entities().items()} == before
            service.worker("state/worker")
        elif command == "retrainer":
            said[command] = service.run(command, *rest)
        else:
            said[command] = cli(service, command, *rest)

    assert f"crm:new  {before['1']}  new_record" in said["alerts"]
    assert exported(service) == before | {"new": before["1"]}
    assert "Published model" in said["retrainer"]
    service.until(service.switched_models)
    alerts = service.values(service.topics.matches)
    assert all(alert["right"]["id"] == "new" for alert in alerts if alert["cause"] != "rematch")
    opened = f"crm:1 and crm:new, in {before['1']}: they agree on address, birth_date, city"
    service.until(lambda: opened in printed.read_text() or "Traceback" in printed.read_text())
    assert opened in printed.read_text() and ":6066" not in printed.read_text()

    for line, expected in {
        "entity crm new": before["1"],
        f"search {shlex.join(map('='.join, rows[0].items()))}": before["1"],
        "review export --count 3 --out -": "left_source",
        "quality sample --count 6 --out -": "left_source",
        "model list": service.switched_models()[-1],
    }.items():
        assert expected in cli(service, *shlex.split(line), "--state", "state/worker")


def assert_faust_reads_every_field(service, *names):
    app = faust.App("reader", processing_guarantee="exactly_once")
    topics = public_topics(app, service.settings.kafka.prefix)
    for name in names:
        kind, messages = (
            getattr(topics, name).value_type,
            service.messages(getattr(service.topics, name)),
        )
        assert messages
        for message in filter(lambda message: message.value, messages):
            record = app.serializers.loads_value(kind, message.value)
            sent, read = json.loads(message.value), json.loads(record.dumps())
            assert sent.keys() - read.keys() <= {"version", "event"}
            assert all(read[field] == sent[field] for field in sent.keys() & read.keys())
            for ref in [getattr(record, "left", None), *(getattr(record, "records", None) or [])]:
                assert isinstance(ref, RecordRef | None)


def test_a_faust_label_is_one_that_the_worker_reads(service):
    label = LabelMessage(RecordRef("crm", "1"), RecordRef("web", "2"), "match", "ines")
    service.send(service.topics.labels, label.dumps())
    judgement = decode_label(service.messages(service.topics.labels)[0]).judgement
    assert (str(judgement.right), judgement.label, judgement.by) == ("web:2", "match", "ines")
    with pytest.raises(ValueError, match="exactly_once"):
        public_topics(faust.App("careless"))
