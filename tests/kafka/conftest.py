from contextlib import closing
from functools import partial

import pytest

from scripts import broker
from tests.kafka import harness
from tests.kafka.harness import Service, require

harness.environment = partial(harness.environment, web__port=0)  # each console on a free port


@pytest.fixture(scope="session")
def broker_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("broker")


@pytest.fixture(scope="session")
def brokers(broker_directory):
    missing = broker.missing_tools()
    require(not missing, f"the Kafka tests need {' and '.join(missing)} to start a broker")
    # Most brokers create any topic that a client asks after, so ours must not ask that way.
    properties = {"auto.create.topics.enable": "true"}
    for pause in ("cleaner.backoff", "retention.check.interval", "initial.task.delay"):
        properties[f"log.{pause}.ms"] = "500"
    with broker.running(broker_directory, properties) as address:
        yield address


@pytest.fixture
def service(brokers, tmp_path):
    with closing(Service(brokers, tmp_path)) as service:
        yield service


@pytest.fixture(scope="session")
def records():
    """Generated people, some of whom appear more than once."""
    from stream_er.synthetic import people

    return [record for record, _ in people(3000, 7)]


@pytest.fixture
def registry():
    from tests.kafka.registry import MockRegistry

    with closing(MockRegistry()) as registry:
        yield registry
