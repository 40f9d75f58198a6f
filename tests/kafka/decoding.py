"""Decodes one message of a user's topic, with no broker."""

import json
from types import SimpleNamespace

from stream_er.settings import Settings
from stream_er.settings.kafka import InputTopic, KafkaSettings
from stream_er_agents.sources.decoders import Decoders


def decode(key, value, url=None, headers=(), stream="s", **options):
    """Bytes go as they are, and anything else as JSON. `options` are the input's."""
    kafka = KafkaSettings(inputs={"crm": InputTopic("t", **options)}, schema_registry=url)
    decoders = Decoders(Settings(kafka=kafka))
    key, value = (
        part if part is None or isinstance(part, bytes) else json.dumps(part).encode()
        for part in (key, value)
    )
    message = SimpleNamespace(key=key, value=value, offset=0, timestamp=1, headers=headers)
    decoders.fetch_schemas(decoders.missing_schemas("t", [message]))
    return decoders.by_topic["t"].decode(message, stream)


def event(op, after=None, before=None):
    return {"before": before, "after": after, "source": {"table": "people"}, "op": op}
