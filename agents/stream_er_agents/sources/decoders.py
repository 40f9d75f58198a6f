"""Which decoder reads which topic of records."""

from collections.abc import Sequence

from stream_er.settings import Settings
from stream_er_agents.messages.topics import Topics
from stream_er_agents.messages.wire import Received
from stream_er_agents.sources.records import RecordMessages
from stream_er_agents.sources.source import SourceTopic


class Decoders:
    def __init__(self, settings: Settings) -> None:
        inputs = settings.kafka.inputs
        self.registry = None
        if any(item.is_avro for item in inputs.values()):
            from stream_er_agents.sources.registry import Registry  # an extra

            self.registry = Registry(settings.kafka.schema_registry or "")
        names = settings.input
        self._avro_topics = {item.topic for item in inputs.values() if item.is_avro}
        self.by_topic: dict[str, SourceTopic | RecordMessages] = {
            item.topic: SourceTopic(name, item, names, self.registry if item.is_avro else None)
            for name, item in inputs.items()
        }
        self.by_topic[Topics.under(settings.kafka.prefix).records] = RecordMessages(settings)

    def missing_schemas(self, topic: str, messages: Sequence[Received]) -> set[int]:
        """What to fetch before these messages are decoded."""
        if self.registry is None or topic not in self._avro_topics:
            return set()
        return self.registry.missing(part for item in messages for part in (item.key, item.value))

    def fetch_schemas(self, numbers: set[int]) -> None:
        if self.registry is not None:
            for number in sorted(numbers):
                self.registry.fetch(number)
