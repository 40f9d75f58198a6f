"""What `stream-er status` shows. It is read from the topics, so no worker need be running."""

import msgspec

from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.messages.checkpoint import CHECKPOINT_KEY, Checkpoint, Summary
from stream_er_agents.messages.wire import VERSION


class InputStatus(msgspec.Struct):
    topic: str
    partitions: int  # none, if the topic does not exist
    lag: int


class ServiceStatus(msgspec.Struct):
    version: int
    prefix: str
    store: Summary | None  # `None` until a worker has committed
    inputs: list[InputStatus]
    dead_letters: int


def read_status(cluster: Cluster) -> ServiceStatus:
    checkpoint = last_checkpoint(cluster)
    streams = cluster.streams(*cluster.input_topics)
    lags = cluster.lags({stream: checkpoint.positions.get(str(stream), 0) for stream in streams})
    inputs = []
    for topic in cluster.input_topics:
        of_topic = [lag for stream, lag in lags.items() if stream.topic == topic]
        inputs.append(InputStatus(topic, len(of_topic), sum(of_topic)))
    # Transaction markers take offsets too, so the letters themselves are counted.
    letters = sum(map(len, cluster.read(cluster.stream(cluster.topics.dead_letters), 0)))
    return ServiceStatus(VERSION, cluster.settings.prefix, checkpoint.summary, inputs, letters)


def last_checkpoint(cluster: Cluster) -> Checkpoint:
    """Every transaction ends with one, so the changelog is read backwards in growing steps."""
    stream = cluster.stream(cluster.topics.changelog)
    start, step = cluster.offsets([stream])[stream], 16
    while start > 0:
        start, step, found = max(0, start - step), step * 8, None
        for messages in cluster.read(stream, start):
            found = next((item for item in reversed(messages) if item.key == CHECKPOINT_KEY), found)
        if found:
            return Checkpoint.decode(found.value)
    return Checkpoint()
