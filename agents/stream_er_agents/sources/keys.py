"""A message's key, and the id that it gives."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from stream_er.errors import InputError
from stream_er.records.scalars import key_text
from stream_er.values.headers import read_header
from stream_er.values.kinds import PERSON_KINDS, Kind
from stream_er_agents.messages.wire import Received
from stream_er_agents.sources.logical_types import bare_decimal
from stream_er_agents.sources.payloads import Payload, read_json, typed_payload

NO_KEY = Payload(None, typed=False)
_OLD_KEY, _NEW_KEY = "__debezium.oldkey", "__debezium.newkey"
_NATURAL_KINDS = PERSON_KINDS | {
    Kind.EMAIL,
    Kind.PHONE,
    Kind.BIRTH_DATE,
    Kind.ORGANISATION,
    Kind.ADDRESS,
    Kind.IDENTIFIER,
}
_EMAIL = re.compile(r"[^@\s]+@[^@\s.]+\.[^@\s]+")


def read_binary_key(raw: bytes, key_format: str) -> Payload:
    if key_format == "binary":
        return Payload(raw.hex(), typed=True)
    if len(raw) not in (2, 4, 8):
        raise InputError("the message's key is no integer of 2, 4 or 8 bytes")
    return Payload(int.from_bytes(raw, signed=True), typed=True)


def id_in(key: Any) -> str:
    """One column's value, or several as a JSON array in the order of their names."""
    key = bare_decimal(key)
    parts = [bare_decimal(key[name]) for name in sorted(key)] if isinstance(key, dict) else [key]
    if any(isinstance(part, dict | list) for part in parts):
        raise InputError("the message's key is nested, so it cannot be an id")
    texts = [key_text(part, "id") for part in parts]
    if not any(texts):
        raise InputError("the record has no id: the message's key is absent or blank")
    return texts[0] if len(texts) == 1 else key_text(msgspec.json.encode(texts).decode(), "id")


def key_change(message: Received, key: Payload) -> tuple[str, str] | None:
    """The old key and the new, if Debezium's headers say that a primary key has changed."""
    for name, raw in message.headers:
        if name in (_OLD_KEY, _NEW_KEY) and raw:
            with suppress(InputError):  # another converter's header costs only the kept values
                # A header has no schema, so the key's own says what its numbers mean.
                other = id_in(typed_payload(read_json(raw).data, key.converter).data)
                own = id_in(key.data)
                return (other, own) if name == _OLD_KEY else (own, other)
    return None


def is_natural(column: str, value: Any) -> bool:
    """Whether a key's column is evidence of a match, as an email is and a serial number is not."""
    return _names_evidence(column) or isinstance(value, str) and bool(_EMAIL.fullmatch(value))


@lru_cache(maxsize=1024)
def _names_evidence(column: str) -> bool:
    header = read_header(column)
    return header.field.kind in _NATURAL_KINDS or header.concept == "name"
