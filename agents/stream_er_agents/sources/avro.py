"""Messages in Avro, read with fastavro."""

import io
import json
from typing import Any

import fastavro

from stream_er_agents.sources.logical_types import Converter, avro_converter
from stream_er_agents.sources.payloads import HEADER_BYTES, Payload, Reader, typed_payload


def reader(schemas: dict[str, str]) -> Reader:
    """`schemas` has each one's text by its name, after those that it needs."""
    types: dict[str, Any] = {}
    converters: dict[str, Converter | None] = {}
    for text in dict.fromkeys(schemas.values()):
        definition = json.loads(text)
        parsed = fastavro.parse_schema(definition, named_schemas=types)
        converter = avro_converter(definition, converters)

    def read(raw: bytes) -> Payload:
        body = io.BytesIO(raw[HEADER_BYTES:])
        data = fastavro.schemaless_reader(body, parsed, None)
        if body.read(1):
            raise ValueError("bytes are left over")
        return typed_payload(data, converter)

    return read
