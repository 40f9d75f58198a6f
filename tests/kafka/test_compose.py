"""Runs the compose file's broker settings and commands as plain processes."""

import re
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from scripts import broker
from tests.kafka.harness import Command, Service, environment

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())[
    "services"
]


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports == ["127.0.0.1:9092:9092"]


def test_the_image_is_the_kafka_that_is_tested():
    assert SERVICES["kafka"]["image"] == f"apache/kafka:{broker.KAFKA_VERSION}"


@pytest.mark.usefixtures("brokers")  # for its check that a broker can run here
def test_the_services_work_together_and_outlive_a_broker_crash(tmp_path, records):
    ports = {port: broker.free_port() for port in ("9092", "19092", "19093")}

    def local(text):
        """Containers' addresses become loopback ports, and their volumes a temporary folder."""
        text = re.sub(r"[\w.]*:(1?909\d)", lambda found: f"127.0.0.1:{ports[found[1]]}", text)
        return f"{tmp_path}{text}" if text.startswith("/") else text

    def settings_of(name):
        return {key: local(text) for key, text in SERVICES[name]["environment"].items()}

    properties = {
        key.removeprefix("KAFKA_").lower().replace("_", "."): text
        for key, text in settings_of("kafka").items()
    }
    # A broker that was killed cannot come back until its old session has run out.
    properties |= {"broker.session.timeout.ms": "3000", "broker.heartbeat.interval.ms": "500"}
    kafka = broker.start(tmp_path / "broker", ports["9092"], properties)
    try:
        with closing(Service(f"127.0.0.1:{ports['9092']}", tmp_path, "stream-er")) as service:
            worker, retrainer = service.commands[:] = [
                Command(
                    map(local, SERVICES[name]["command"]),
                    environment() | settings_of(name),
                    tmp_path,
                )
                for name in ("worker", "retrainer")
            ]
            service.latest_worker = worker
            service.send_records(records[:200])
            service.until(lambda: len(service.entities()) == 200)
            service.until(lambda: retrainer.output)
            retrainer.stop()

            kafka.kill()
            kafka.wait()
            kafka = broker.start(tmp_path / "broker", ports["9092"], properties)
            with closing(Service(service.settings.kafka.brokers, tmp_path, "stream-er")) as later:
                later.latest_worker = worker
                later.send_records(records[200:300])
                later.settle()
                assert len(later.entities_from_events()) == 300

            # A worker must also stop when its broker has gone first.
            assert broker.stop(tmp_path / "broker")
            worker.stop()
    finally:
        kafka.kill()
        kafka.wait()
