"""Messages in the Schema Registry's framing: a zero byte, a schema id in four bytes, and the data.

Fetching schemas is apart from decoding, so an outage can never pass for a bad message.
"""

import ssl
import time
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import NamedTuple

from stream_er.errors import InputError, SettingsError
from stream_er_agents.errors import RegistryError
from stream_er_agents.sources.payloads import HEADER_BYTES, Payload, Reader, read_json

try:
    from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError
except ImportError as error:
    raise SettingsError(
        "the Schema Registry needs the extra of the input's format: "
        "pip install 'stream-er[avro]', 'stream-er[protobuf]' or 'stream-er[json-schema]'"
    ) from error

_IDS = range(1, 2**31)  # the registry takes any other number for a wrong address
_SCHEMA_NOT_FOUND = 40403  # a bare 404 may come from a proxy, or from a wrong address
_TIMEOUT_SECONDS = 5
_REFUSAL_SECONDS = 60  # after which an id that was no use is asked for again


class _Refusal(NamedTuple):
    reason: str
    until: float


def schema_id(raw: bytes | None) -> int | None:
    if raw is None or len(raw) < HEADER_BYTES or raw[0] != 0:
        return None
    number = int.from_bytes(raw[1:HEADER_BYTES])
    return number if number in _IDS else None


def reader_maker(kind: str) -> Callable[[dict[str, str]], Reader]:
    """For `avro`, `protobuf` or `json_schema`. JSON is read as it is, and not validated."""
    if kind == "json_schema":
        return lambda schemas: lambda raw: read_json(raw[HEADER_BYTES:])
    try:
        return import_module(f"stream_er_agents.sources.{kind}").reader
    except ImportError as error:
        raise SettingsError(f"reading {kind} needs: pip install 'stream-er[{kind}]'") from error


class Registry:
    def __init__(self, url: str) -> None:
        options = {"url": url, "timeout": _TIMEOUT_SECONDS, "max.retries": 0}
        # A client caches a schema by its id alone, so each form of them has its own.
        self._clients = {form: SchemaRegistryClient(options) for form in (None, "serialized")}
        self._readers: dict[int, Reader] = {}
        self._refusals: dict[int, _Refusal] = {}

    @staticmethod
    def is_framed(raw: bytes) -> bool:
        return len(raw) > HEADER_BYTES and schema_id(raw) is not None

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
            kind = self._clients[None].get_schema(number).schema_type or "AVRO"
            form = "serialized" if kind == "PROTOBUF" else None  # which needs no compiler
            schema = self._clients[form].get_schema(number, fmt=form)
            schemas = self._with_references("the message's own", schema, form)
        except SchemaRegistryError as error:
            if error.error_code != _SCHEMA_NOT_FOUND:
                raise RegistryError(_why_refused(error.http_status_code)) from error
            return self._refuse(number, f"the Schema Registry has no schema {number}")
        except Exception as error:  # the client passes on whatever its HTTP library raises
            raise RegistryError(_why_unreachable(error)) from error
        try:
            name = {"AVRO": "avro", "PROTOBUF": "protobuf", "JSON": "json_schema"}[kind]
            self._readers[number] = reader_maker(name)(schemas)
        except SettingsError as error:
            self._refuse(number, str(error))
        except Exception:  # the parsers have no one class for a schema that they cannot read
            self._refuse(number, f"schema {number} cannot be read as {kind}")

    def read(self, raw: bytes) -> Payload:
        if (number := schema_id(raw)) is None:
            raise InputError("not from a Schema Registry serializer: it has no schema id")
        if number not in self._readers:
            raise InputError(self._refusals[number].reason)
        try:
            return self._readers[number](raw)
        except InputError:
            raise
        except Exception:  # damaged bytes fail in many ways
            raise InputError(f"the message does not fit its schema {number}") from None

    def _with_references(self, name: str, schema: Schema, form: str | None) -> dict[str, str]:
        """Each schema's text by its name, after those that it needs."""
        needed: dict[str, str] = {}
        for item in schema.references or ():
            found = self._clients[form].get_version(
                str(item.subject), item.version or 0, True, form
            )
            needed |= self._with_references(str(item.name), found.schema, form)
        return needed | {name: schema.schema_str or ""}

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
