"""Avro in the Schema Registry's framing: a zero byte, a schema id in four bytes, and the data.

Fetching schemas is apart from decoding, so an outage can never pass for a bad message.
"""

import io
import json
import ssl
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from stream_er.errors import InputError, SettingsError
from stream_er_agents.errors import RegistryError
from stream_er_agents.sources.logical_types import Converter, avro_converter
from stream_er_agents.sources.payloads import Payload, converted

try:
    import fastavro
    from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError
except ImportError as error:
    raise SettingsError("an Avro input needs: pip install 'stream-er[avro]'") from error

_HEADER_BYTES = 5
_SCHEMA_NOT_FOUND = 40403  # a bare 404 may come from a proxy, or from a wrong address
_TIMEOUT_SECONDS = 5
_REFUSAL_SECONDS = 60  # after which an id that was no use is asked for again


class _Reader(NamedTuple):
    schema: Any
    converter: Converter | None


class _Refusal(NamedTuple):
    reason: str
    until: float


def schema_id(raw: bytes | None) -> int | None:
    is_framed = raw is not None and len(raw) >= _HEADER_BYTES and raw[0] == 0
    return int.from_bytes(raw[1:_HEADER_BYTES]) if raw and is_framed else None


class Registry:
    def __init__(self, url: str) -> None:
        options = {"url": url, "timeout": _TIMEOUT_SECONDS, "max.retries": 0}
        self._client = SchemaRegistryClient(options)
        self._readers: dict[int, _Reader] = {}
        self._refusals: dict[int, _Refusal] = {}

    def missing(self, parts: Iterable[bytes | None]) -> set[int]:
        """The schemas to fetch before these keys and values can be read."""
        now = time.monotonic()
        ids = {number for number in map(schema_id, parts) if number is not None}
        return {
            number
            for number in ids - self._readers.keys()
            if number not in self._refusals or self._refusals[number].until < now
        }

    def fetch(self, number: int) -> None:
        """Blocks. Raises `RegistryError` unless the registry gives a definite answer."""
        try:
            schemas = self._with_references(self._client.get_schema(number))
        except SchemaRegistryError as error:
            if error.error_code != _SCHEMA_NOT_FOUND:
                raise RegistryError(_why_refused(error.http_status_code)) from error
            return self._refuse(number, f"the Schema Registry has no schema {number}")
        except Exception as error:  # the client passes on whatever its HTTP library raises
            raise RegistryError(_why_unreachable(error)) from error
        try:
            self._readers[number] = _reader(schemas)
        except Exception:  # fastavro has no one class for a schema that it cannot parse
            self._refuse(number, f"schema {number} is not an Avro schema")

    def read(self, raw: bytes) -> Payload:
        if (number := schema_id(raw)) is None:
            raise InputError("not Avro from a Schema Registry serializer: it has no schema id")
        if number not in self._readers:
            raise InputError(self._refusals[number].reason)
        reader, body = self._readers[number], io.BytesIO(raw[_HEADER_BYTES:])
        try:
            data = fastavro.schemaless_reader(body, reader.schema, None)
            fits = not body.read(1)
        except Exception:  # damaged bytes fail in many ways
            fits = False
        if not fits:
            raise InputError(f"the message does not fit its Avro schema {number}")
        return Payload(converted(data, reader.converter), typed=True)

    def _with_references(self, schema: Schema) -> list[Schema]:
        """Each schema after those that it needs."""
        needed = []
        for item in schema.references or ():
            found = self._client.get_version(str(item.subject), item.version or 0, deleted=True)
            needed += self._with_references(found.schema)
        return [*needed, schema]

    def _refuse(self, number: int, reason: str) -> None:
        self._refusals[number] = _Refusal(reason, time.monotonic() + _REFUSAL_SECONDS)


def _why_refused(status: int) -> str:
    advice = ": check the user and password in kafka.schema_registry"
    return f"it answers with status {status}{advice if status in (401, 403) else ''}"


def _why_unreachable(error: Exception) -> str:
    """Without the error's own words, which may quote the URL and so a password."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            reason = cause.verify_message.rstrip(".")
            return f"its certificate is not trusted ({reason}): see SSL_CERT_FILE"
        cause = cause.__cause__ or cause.__context__
    return f"it cannot be reached ({type(error).__name__})"


def _reader(schemas: list[Schema]) -> _Reader:
    types: dict[str, Any] = {}
    converters: dict[str, Converter | None] = {}
    for text in dict.fromkeys(schema.schema_str or "" for schema in schemas):
        definition = json.loads(text)
        parsed = fastavro.parse_schema(definition, named_schemas=types)
        converter = avro_converter(definition, converters)
    return _Reader(parsed, converter)
