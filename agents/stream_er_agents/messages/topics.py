"""The topics' names, and the names of their partitions in checkpoints and log entries."""

from typing import NamedTuple, Self


class Topics(NamedTuple):
    """The names of the service's own topics, under one prefix."""

    records: str
    labels: str
    models: str
    matches: str
    review: str
    entities: str
    golden: str
    events: str
    dead_letters: str
    log: str
    changelog: str
    from_resolver: str
    to_resolver: str

    @classmethod
    def under(cls, prefix: str) -> Self:
        return cls(*(f"{prefix}.{name.replace('_', '-')}" for name in cls._fields))

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.records, self.labels, self.models

    @property
    def compacted(self) -> tuple[str, ...]:
        return self.review, self.entities, self.golden, self.changelog


class Stream(NamedTuple):
    """One partition of one topic. A topic made again under its old name is another stream."""

    topic: str
    partition: int
    topic_id: str

    def __str__(self) -> str:
        return f"{self.topic}/{self.partition}/{self.topic_id}"

    @classmethod
    def parse(cls, name: str) -> Self:
        topic, partition, topic_id = name.split("/")
        return cls(topic, int(partition), topic_id)
