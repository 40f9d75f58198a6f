import os
from contextlib import closing

import pytest

from scripts import broker
from tests.kafka.harness import Service


@pytest.fixture(scope="session")
def brokers():
    if missing := broker.missing_tools():
        reason = f"the Kafka tests need {' and '.join(missing)} to start a broker"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    with broker.temporary({"log.cleaner.backoff.ms": "500"}) as address:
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
