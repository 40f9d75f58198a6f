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
        if kinds := {item.schema_kind for item in inputs.values() if item.schema_kind}:
            from stream_er_agents.sources.registry import Registry, reader_maker  # an extra

            for kind in kinds:
                reader_maker(kind)  # so that a missing library stops the start
            self.registry = Registry(settings.kafka.schema_registry or "")
        self.by_topic: dict[str, SourceTopic | RecordMessages] = {
            item.topic: SourceTopic(
                name, item, settings.input, self.registry if item.schema_kind else None
            )
            for name, item in inputs.items()
        }
        self.by_topic[Topics.under(settings.kafka.prefix).records] = RecordMessages(settings)

    def missing_schemas(self, topic: str, messages: Sequence[Received]) -> set[int]:
        """What to fetch before these messages are decoded."""
        source = self.by_topic.get(topic)
        if not isinstance(source, SourceTopic) or source.registry is None:
            return set()
        parts = (part for item in messages for part in source.parts_with_schemas(item))
        return source.registry.missing(parts)

    def fetch_schemas(self, numbers: set[int]) -> None:
        if self.registry is not None:
            for number in sorted(numbers):
                self.registry.fetch(number)
