"""The records topic: a JSON object adds or replaces a record, and a tombstone deletes one."""

import msgspec
from msgspec.structs import astuple, replace

from stream_er.engine.log import Delete, Put
from stream_er.errors import InputError
from stream_er.records import Record, RecordKey, parse_json
from stream_er.records.scalars import key_text
from stream_er.settings import Settings
from stream_er_agents.messages.rows import RowChange
from stream_er_agents.messages.wire import KeyValue, Received, check_version, sent_at
from stream_er_agents.sources.debezium import is_change_event

VERSION_HEADER = "stream-er-version"
_ROW_HEADER = "stream-er-row"

Headers = list[tuple[str, bytes]]


class _SpelledKey(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    id: str | int
    source: str | int = ""


_decode_key = msgspec.json.Decoder(_SpelledKey | tuple[str | int, str | int]).decode


class RecordMessages:
    """Turns records into messages of the records topic, and those messages into log entries."""

    def __init__(self, settings: Settings) -> None:
        self._input = settings.input
        self._id_column = settings.input.id_column
        self._source_column = settings.input.source_column
        self._default_source = settings.kafka.default_source

    def encode(self, record: Record) -> KeyValue:
        value = {self._id_column: record.key.id, self._source_column: record.key.source}
        for column, text in record.values.items():
            if self._input.keep_id and (column, text) == (self._id_column, record.key.id):
                continue
            # A file whose ids are in another column may still have a plain one called "id".
            while column in value:
                column += "_"
            value[column] = text
        return msgspec.json.encode(record.key), msgspec.json.encode(value)

    def encode_entry(self, entry: Put | Delete | RowChange) -> tuple[KeyValue, Headers]:
        """For a replay. What only a row's change can say goes in a header."""
        if isinstance(entry, Put):
            return self.encode(entry.record), []
        tombstone = msgspec.json.encode(entry.key), None
        if isinstance(entry, Delete):
            return tombstone, []
        rest = msgspec.json.encode(replace(entry, values=None, origin=None))
        values = entry.values
        message = tombstone if values is None else self.encode(Record(entry.key, values))
        return message, [(_ROW_HEADER, rest)]

    def decode(self, message: Received, stream: str) -> Put | Delete | RowChange:
        row_header = None
        for name, content in message.headers:
            if name == VERSION_HEADER:
                _check_header(content)
            elif name == _ROW_HEADER:
                row_header = content
        entry = self._entry(message, (stream, message.offset))
        return _as_row_change(entry, row_header, sent_at(message)) if row_header else entry

    def _entry(self, message: Received, origin: tuple[str, int]) -> Put | Delete:
        if message.value is None:
            return Delete(self._deleted_key(message.key), sent_at(message), origin=origin)
        data = parse_json(message.value)
        if is_change_event(data):
            raise InputError("this is a Debezium change event: list its topic under kafka.inputs")
        source, record_id = self._default_source, None
        complete = data.get(self._id_column) and data.get(self._source_column)
        # A plain key is no stand-in here: it may be a region or a tenant that records share.
        if not complete and (key := self._structured_key(message.key)):
            source, record_id = key.source, key.id
        return Put(self._input.read(data, source, record_id), sent_at(message), origin=origin)

    def _deleted_key(self, key: bytes | None) -> RecordKey:
        if structured := self._structured_key(key):
            return structured
        try:
            text = (key or b"").decode().strip()
            if text.startswith('"'):
                text = msgspec.json.decode(text, type=str)
        except (UnicodeDecodeError, msgspec.DecodeError):
            text = ""
        if not text.isprintable() or text[:1] in ("", "{", "["):
            raise InputError('a tombstone needs a key such as {"source": "crm", "id": "7"}')
        return self._key("", text)

    def _structured_key(self, key: bytes | None) -> RecordKey | None:
        try:
            parts = _decode_key(key or b"")
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None
        return self._key(*parts) if isinstance(parts, tuple) else self._key(parts.source, parts.id)

    def _key(self, source: str | int, record_id: str | int) -> RecordKey:
        if not (id_text := key_text(record_id, "id")):
            raise InputError("the message's key has a blank id")
        source_text = key_text(source, "source") or key_text(self._default_source, "source")
        return RecordKey(source_text, id_text)


def _as_row_change(entry: Put | Delete, header: bytes, at: float) -> RowChange:
    try:
        rest = msgspec.json.decode(header, type=RowChange)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise InputError(f"the header {_ROW_HEADER} cannot be read") from None
    key, values = (entry.key, None) if isinstance(entry, Delete) else astuple(entry.record)
    return replace(rest, key=key, values=values, at=at, origin=entry.origin)


def _check_header(version: bytes | None) -> None:
    if not (version and version.isdigit() and len(version) < 10):
        raise InputError(f"the header {VERSION_HEADER} is not a number")
    check_version(int(version), "the record")
