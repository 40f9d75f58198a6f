"""Messages in Protobuf, read by their writer's schema with no generated code."""

import io
from typing import Any

from confluent_kafka.schema_registry.common import protobuf as confluent
from confluent_kafka.schema_registry.common.serde import SchemaId
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from stream_er_agents.sources.payloads import Payload, Reader


def reader(schemas: dict[str, str]) -> Reader:
    """`schemas` has each file's descriptor in Base64 by its name, after those that it needs."""
    # Its public deserializer wants the message's class, which only the producer has.
    pool = DescriptorPool()
    confluent._init_pool(pool)
    for name, text in schemas.items():
        if not confluent._is_builtin(name):
            pool.Add(definition := confluent._str_to_proto(name, text))
    file = pool.FindFileByName(definition.name)

    def read(raw: bytes) -> Payload:
        header = SchemaId("PROTOBUF")
        body = header.from_bytes(io.BytesIO(raw)).read()
        first, *inner = header.message_indexes or [0]
        kind = file.message_types_by_name[definition.message_type[first].name]
        for index in inner:
            kind = kind.nested_types[index]
        # Connect's logical types are not read from the schema, so a bare date is not trusted.
        return Payload(_plain(GetMessageClass(kind).FromString(body)), typed=False)

    return read


def _plain(message: Any) -> Any:
    name = message.DESCRIPTOR.full_name
    if name == "google.type.Date":
        return "-".join(f"{part:02}" for part in (message.year, message.month, message.day) if part)
    if name == "google.protobuf.Timestamp":
        return message.ToDatetime()
    if name == confluent.DECIMAL_TYPE_NAME:
        return confluent.protobuf_to_decimal(message)
    if name.startswith("google.protobuf.") and name != "google.protobuf.Any":
        return json_format.MessageToDict(message)  # a wrapped value, or a free structure
    # An unset field with no presence is its zero, which may well be an id.
    return {
        field.name: _field(field, getattr(message, field.name))
        for field in message.DESCRIPTOR.fields
        if not field.has_presence or message.HasField(field.name)
    }


def _field(field: FieldDescriptor, value: Any) -> Any:
    if field.message_type and field.message_type.GetOptions().map_entry:
        kind = field.message_type.fields_by_name["value"]
        return {key: _single(kind, value[key]) for key in sorted(value)}
    if confluent._is_repeated(field):
        return [_single(field, item) for item in value]
    return _single(field, value)


def _single(field: FieldDescriptor, value: Any) -> Any:
    if isinstance(value, Message):
        return _plain(value)
    if field.enum_type and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    return value
