"""A key or a value as Python data, from JSON with or without Kafka Connect's schema wrapper."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from stream_er.errors import InputError
from stream_er.records import parse_json
from stream_er.records.record import MAX_RAW_BYTES, TOO_LARGE
from stream_er_agents.sources.logical_types import Converter, connect_converter


class Payload(NamedTuple):
    data: Any
    typed: bool  # a schema came with it, so its logical types have been converted
    converter: Converter | None = None  # what did that


Reader = Callable[[bytes], Payload]  # of whole messages in one of the registry's schemas
HEADER_BYTES = 5  # of such a message: a zero, and the schema's id


class _Wrapped(msgspec.Struct, forbid_unknown_fields=True):
    schema: msgspec.Raw
    payload: msgspec.Raw


_decode_wrapped = msgspec.json.Decoder(_Wrapped).decode


def read_json(raw: bytes) -> Payload:
    if len(raw) > MAX_RAW_BYTES:
        raise InputError(TOO_LARGE)
    if raw.startswith(b"\0"):
        raise InputError("not valid JSON: if this is Avro or Protobuf, set the input's format")
    try:
        wrapped = _decode_wrapped(raw)
        data, schema = msgspec.json.decode(wrapped.payload), bytes(wrapped.schema)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        data = parse_json(raw)  # which also takes NaN and lone surrogates
        if data.keys() != {"schema", "payload"}:
            return Payload(data, typed=False)
        data, schema = data["payload"], json.dumps(data["schema"]).encode()
    if schema == b"null":
        return Payload(data, typed=False)
    return typed_payload(data, _converter(schema))


def read_plain_key(raw: bytes) -> Payload:
    """A JSON object, a JSON string, or else the text as it stands."""
    if raw.lstrip().startswith(b"{"):
        return read_json(raw)
    try:
        text = raw.decode().strip()
        text = msgspec.json.decode(text, type=str) if text.startswith('"') else text
    except (UnicodeDecodeError, msgspec.DecodeError):
        text = "\0"
    if not text.isprintable():
        raise InputError("the message's key is neither text nor JSON: set the input's key_format")
    return Payload(text, typed=False)


def typed_payload(data: Any, converter: Converter | None) -> Payload:
    try:
        return Payload(converter(data) if data is not None and converter else data, True, converter)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        raise InputError("the message does not fit its schema") from None


@lru_cache(maxsize=256)
def _converter(schema: bytes) -> Converter | None:
    try:
        return connect_converter(json.loads(schema))
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise InputError("the message's schema is not one of Kafka Connect's") from None
