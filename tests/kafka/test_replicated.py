"""Three brokers, of which one is killed. The fault run does the same under a whole service."""

import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient

from benchmarks.faults.brokers import Brokers
from stream_er.settings.kafka import KafkaSettings
from stream_er_agents.errors import ServiceError
from stream_er_agents.kafka.cluster import Cluster
from tests.kafka.harness import PATIENCE_SECONDS


def report(cluster, positions):
    """As the worker does every second, until it succeeds."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not cluster.report_progress(positions):
        assert time.monotonic() < deadline, "the group's offsets stay as they were"
        time.sleep(0.5)


@pytest.mark.usefixtures("brokers")  # which checks that one can run here
def test_a_connection_outlasts_a_broker(tmp_path):
    with closing(Brokers(tmp_path, 3)) as nodes:
        nodes.make_whole(PATIENCE_SECONDS)
        with closing(Cluster(KafkaSettings(nodes.address, "three"))) as cluster:
            streams = cluster.streams(*cluster.topics)  # each broker leads some
            report(cluster, {streams[0]: 1})
            nodes.make_whole(PATIENCE_SECONDS)
            assert cluster.config(cluster.topics.changelog)["min.insync.replicas"] == "2"

            nodes.kill(nodes.leader_of("__consumer_offsets"))
            assert cluster.offsets(streams) == dict.fromkeys(streams, 0)
            report(cluster, {streams[0]: 2})
            with closing(KafkaAdminClient(**cluster.client_options)) as admin:
                shown = admin.list_group_offsets("three")["three"]
            assert [item.offset for item in shown.values()] == [2]

            nodes.close()
            with pytest.raises(ServiceError, match="cannot describe the topics"):
                cluster.with_patience(0.5).streams(cluster.topics.log)
