"""An operator's day: an outage, dead letters, alerts, status, logs and metrics."""

import json
import logging
import re
import sys
from pathlib import Path
from urllib.request import urlopen

import yaml
from click.testing import CliRunner
from prometheus_client import REGISTRY

from stream_er import metrics
from stream_er.cli import main
from stream_er.engine.events import EntityEvent, MatchEvent
from stream_er.engine.log import Put
from stream_er.records import RecordKey
from stream_er_agents.agents.resolve import BatchMetrics
from stream_er_agents.logs import LogFormatter
from stream_er_agents.messages.frames import Span
from tests.kafka.harness import copy_of
from tests.kafka.registry import avro_record

ROOT = Path(__file__).parents[2]


def cli(service, *arguments, status=0, **settings):
    """In this process, which saves starting one."""
    kafka = {"brokers": service.settings.kafka.brokers, "prefix": service.settings.kafka.prefix}
    env = {f"STREAM_ER_KAFKA__{key.upper()}": text for key, text in (kafka | settings).items()}
    result = CliRunner().invoke(main, arguments, env=env)
    assert result.exit_code == status, (result.output, result.exception)
    return result.stdout if status == 0 else result.output


def scraped(worker):
    url = re.search(r"http://127\.0\.0\.1:\d+", worker.output)[0]
    with urlopen(f"{url}/metrics") as response:
        return set(response.read().decode().splitlines())


def test_a_registry_outage_pauses_one_input_and_dead_letters_nothing(service, registry):
    orders, later = service.create_topic("orders"), f"later-{service.settings.kafka.prefix}"
    inputs = json.dumps({"shop": {"topic": orders, "format": "avro"}, "web": {"topic": later}})
    serialize = registry.serializer(avro_record("Row", id="int", name="string"))
    registry.outage = 503, "down"
    for number in range(3):
        service.send(orders, serialize({"id": number, "name": f"Zebulon {number}"}))
    worker = service.worker(kafka__inputs=inputs, kafka__schema_registry=registry.url)
    service.until(lambda: "Paused for the Schema Registry" in worker.output)

    # A topic that does not exist yet is waited for, and is read while the other is paused.
    assert "Waiting for an input topic" in worker.output
    assert later not in service.admin.list_topics()
    service.send(service.create_topic("later"), {"id": 1, "name": "Ada"})
    service.settle(later)
    assert set(service.entities()) == {RecordKey("web", "1")}
    status = json.loads(
        cli(service, "status", "--json", inputs=inputs, schema_registry=registry.url)
    )
    assert {item["topic"]: item["lag"] for item in status["inputs"] if item["lag"]} == {orders: 3}

    lag = f'stream_er_lag_records{{partition="0",topic="{orders}"}} 3.0'
    service.until(lambda: lag in scraped(worker))
    assert {
        'stream_er_records_total{operation="put"} 1.0',
        "stream_er_stored_records 1.0",
        "stream_er_input_paused 1.0",
    } <= scraped(worker)

    service.admin.delete_topics([later])
    service.until(lambda: worker.output.count("Waiting for an input topic") == 2)
    registry.outage = None
    service.settle(orders)
    assert len(service.entities()) == 4
    assert service.values(service.topics.dead_letters) == []
    assert later not in service.admin.list_topics()

    pauses = worker.output.count("Paused for")
    registry.outage = 503, "down"  # nor does a pause hold up a stop
    service.send(orders, registry.serializer(avro_record("Newer", id="int"))({"id": 9}))
    service.until(lambda: worker.output.count("Paused for") > pauses)
    worker.stop()
    lines = [json.loads(line) for line in worker.output.splitlines()]
    assert {line["topic"] for line in lines if "Paused" in line["message"]} == {orders}
    assert "Zebulon" not in worker.output


def test_dead_letters_are_replayed_but_never_over_something_newer(service, records):
    topic = service.create_topic("people")
    inputs = {"crm": {"topic": topic, "format": "debezium"}}

    def change(number, op, **row):
        event = {"after": row or None, "op": op, "source": {}}
        service.send(topic, event, {"id": number})

    for number, name in enumerate(["Ada Byron", "Erased There", "Erased Here", "Replaced"]):
        change(number, "c", name=name, birth_date=365, bio="Long")
    change(0, "u", name="Ada Byron", birth_date=365, bio="__debezium_unavailable_value")
    change(1, "d")
    change(3, "u", name="Grace Hopper")
    service.send(topic, b"\x1b[2Jnot JSON")
    service.send(topic, {"ts_ms": 1})
    service.delete(RecordKey("crm", "2"))
    ada, grace = RecordKey("crm", "0"), RecordKey("crm", "3")
    service.label(ada, grace, "match")
    worker = service.worker(kafka__inputs=json.dumps(inputs), kafka__golden="true")
    service.settle(topic)
    assert set(service.entities()) == {grace}
    counts = {"stream_er_dead_letters_total 7.0", "stream_er_skipped_messages_total 1.0"}
    assert counts <= scraped(worker)

    listed = cli(service, "dead-letters", "list", "--topic", topic)
    assert (len(listed.splitlines()), "Ada" in listed) == (6, False)
    assert "value: \\x1b[2Jnot JSON" in cli(service, "dead-letters", "list", "--values")
    assert "no dead letter 99" in cli(service, "dead-letters", "replay", "99", status=1)

    def replay(*arguments):
        output = cli(service, "dead-letters", "replay", *arguments, inputs=json.dumps(inputs))
        service.settle()
        return output

    assert "Replayed 0 of 6" in replay("--topic", topic)
    inputs["crm"]["types"] = {"birth_date": "date"}
    ends = service.end_offsets(topic)
    assert "Would replay 1 of 6" in replay("--topic", topic, "--dry-run")
    assert replay("--topic", topic).count("has taken its place") == 4
    assert set(service.entities()) == {ada, grace}
    assert "Replayed 1 of 7" in replay()  # only the label, which now knows both records
    [golden] = service.golden().values()
    assert (golden["size"], "1971-01-01" in golden["values"].values()) == (2, True)
    assert golden["values"]["bio"] == "Long"
    assert service.end_offsets(topic) == ends

    hostile = copy_of(records[0], "\x1b]0;title\x07\x9b\u202e")
    alerts = service.start("alerts", "--count", 1)
    service.until(lambda: "Following" in alerts.output)
    service.send_records([records[0], hostile])
    assert alerts.wait() == 0
    assert "\\x1b]0;title\\x07\\x9b\\u202e" in alerts.output
    as_json = cli(service, "alerts", "--from-start", "--count", "1", "--json")
    assert json.loads(as_json)["event"] == "match"

    status = cli(service, "status")
    assert re.search(r"Records +4\n", status) and re.search(r"Dead letters +7\n", status)
    assert "no worker has run" in cli(service, "status", prefix="mistyped", status=1)
    assert not [name for name in service.admin.list_topics() if name.startswith("mistyped")]


def test_produce_follows_the_input_settings_and_shows_warnings(service):
    (service.directory / "a.csv").write_bytes("Report\nid|name\n1|Zoë, née Ng\n".encode("cp850"))
    output = service.run("produce", "a.csv", input__encoding="cp850", input__delimiter="|")
    assert "line 2 is the header" in output
    streams = service.cluster.streams(service.topics.records)
    [[sent]] = [batch for stream in streams for batch in service.cluster.read(stream, 0)]
    assert json.loads(sent.value)["name"] == "Zoë, née Ng"


def test_an_exception_is_logged_without_its_message():
    try:
        int("Zebulon")
    except ValueError:
        record = logging.LogRecord("x", logging.ERROR, "", 0, "two\nlines", (), sys.exc_info())
    for as_json in (True, False):
        [line] = LogFormatter(as_json).format(record).splitlines()
        assert "ValueError" in line and "Zebulon" not in line


def test_metrics_count_records_and_not_those_sent_through_the_log_again(records):
    names = {
        ("stream_er_records_total", "operation", "put"): 2,
        ("stream_er_matches_total", "change", "found"): 2,
        ("stream_er_duplicates_total",): 1,
        ("stream_er_skipped_messages_total",): 1,
        ("stream_er_alert_latency_seconds_count",): 1,
    }

    def values():
        return [REGISTRY.get_sample_value(n[0], dict([n[1:]] if n[1:] else [])) for n in names]

    before, (a, b, c) = values(), (record.key for record in records[:3])
    puts = [Put(record, n, origin=("s", n + 1)) for n, record in enumerate(records[:3])]
    applied = BatchMetrics()
    applied.add(span := Span("s", 0, 5, [*puts], skipped=[0, 4]).starting_at(2))
    applied.add_entries(span.entries)
    matches = [MatchEvent(2, other, c, 1, "m", False) for other in (a, b)]
    applied.count([EntityEvent(1, "changed", [c], None, "e1", "m"), *matches])
    assert [now - then for now, then in zip(values(), before, strict=True)] == [*names.values()]


def test_the_dashboard_the_rules_and_the_docs_name_metrics_that_exist():
    metrics.LAG.labels("topic", 0)
    metrics.MODEL.labels("version")
    samples = {sample.name for family in REGISTRY.collect() for sample in family.samples}
    dashboard = json.loads((ROOT / "deploy/grafana-dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    [group] = yaml.safe_load((ROOT / "deploy/prometheus-rules.yml").read_text())["groups"]
    for texts in (queries, [rule["expr"] for rule in group["rules"]]):
        named = set(re.findall(r"\b(?:stream_er|process)_\w+", " ".join(texts)))
        assert len(named) > 4 and named <= samples
    guides = ROOT / "docs" / "guides"
    manual = "".join((guides / page).read_text() for page in ("operations.md", "scaling.md"))
    ours = [item for item in vars(metrics).values() if hasattr(item, "_labelnames")]
    assert not [
        family.name for item in ours for family in item.describe() if family.name not in manual
    ]
