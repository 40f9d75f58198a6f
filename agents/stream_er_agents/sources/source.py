"""One source's messages as log entries."""

from typing import TYPE_CHECKING, Any

import msgspec

from stream_er.engine.log import Delete, Put
from stream_er.errors import InputError
from stream_er.records import RecordKey, to_record
from stream_er.records.parsing import NO_COLUMN, find_column, flatten
from stream_er.records.scalars import key_text
from stream_er.records.tables import InputSettings
from stream_er.settings.kafka import InputTopic
from stream_er_agents.messages.wire import Received, sent_at
from stream_er_agents.sources import debezium
from stream_er_agents.sources.debezium import Row, RowChange
from stream_er_agents.sources.logical_types import DECLARED, by_field
from stream_er_agents.sources.payloads import Payload, read_json, read_plain_key

if TYPE_CHECKING:
    from stream_er_agents.sources.registry import Registry

_DELETED = "__deleted"  # marks a delete among Debezium's flattened rows
_SCHEMA_HEADERS = ("__key_schema_id", "__value_schema_id")


class SourceTopic:
    """Decodes one of the user's topics, as its `[kafka.inputs.NAME]` section describes it."""

    def __init__(
        self, name: str, settings: InputTopic, names: InputSettings, registry: "Registry | None"
    ) -> None:
        self.name = key_text(name, "source")
        self.registry = registry
        self._settings, self._input = settings, names
        self._id_field = settings.id_field or names.id_column
        self._declared = by_field({key: DECLARED[kind] for key, kind in settings.types.items()})

    def decode(self, message: Received, stream: str) -> Put | Delete | None:
        """`None` for a message that is about no record, such as a heartbeat."""
        if self.registry and any(name in _SCHEMA_HEADERS for name, _ in message.headers):
            raise InputError("the schema's id is in a header: have the producer prefix it instead")
        origin = stream, message.offset
        data, typed = self._value(message.value)
        if data is None:
            gone = self._tombstone_id(message.key)
            return Delete(RecordKey(self.name, gone), origin=origin) if gone else None
        if (change := self._change(data)) is None:
            return None
        if change.after is None:
            return Delete(RecordKey(self.name, self._deleted_id(message, change)), origin=origin)

        row, record_id = change.after, None
        if self._settings.ids_from_key:
            record_id = self._take_key(message.key, row)
        elif (earlier := self._field_id(change.before)) and earlier != self._field_id(row):
            raise InputError(f"the update changes {self._id_field!r}: take ids from the key")
        for column in [
            c for c in row if self._input.drops(c) and not find_column([c], self._id_field)
        ]:
            del row[column]  # now, so that what it holds cannot get the row refused
        if self._settings.is_debezium:
            debezium.restore_unavailable(row, change.before)
            if not typed:
                debezium.refuse_bare_dates(row, self._settings.types)
        record = to_record(
            self._declared(row) if self._declared else row,
            default_source=self.name,
            default_id=record_id,
            id_column=NO_COLUMN if record_id else self._id_field,
            source_column=NO_COLUMN,
        )
        return Put(self._input.to_store(record, self._id_field), sent_at(message), origin=origin)

    def _value(self, raw: bytes | None) -> Payload:
        if raw is None:
            return Payload(None, typed=False)
        return self.registry.read(raw) if self.registry else read_json(raw)

    def _change(self, data: Any) -> RowChange | None:
        if not isinstance(data, dict):
            raise InputError("the message is not an object with fields")
        if self._settings.is_debezium:
            return debezium.read_change(data)
        if debezium.is_change_event(data):
            raise InputError("this is a Debezium change event: set the input's format")
        return (
            RowChange(data, None)
            if data.pop(_DELETED, 0) in (True, "true")
            else RowChange({}, data)
        )

    def _key(self, raw: bytes | None) -> Any:
        if not raw:
            return None
        # Avro values often come with keys in plain text.
        if self.registry and raw[0] == 0 and len(raw) > 5:
            return self.registry.read(raw).data
        return read_plain_key(raw)

    def _take_key(self, raw: bytes | None, row: Row) -> str:
        """The id in a key. Its columns leave the row, as an id is no evidence of a match."""
        key = self._key(raw)
        parts = dict(sorted(key.items())) if isinstance(key, dict) else {self._id_field: key}
        if any(isinstance(part, dict | list) for part in parts.values()):
            raise InputError("the message's key is nested, so it cannot be an id")
        texts = [key_text(part, "id") for part in parts.values()]
        if not any(texts):
            raise InputError("the record has no id: the message's key is absent or blank")
        own = row.get(self._id_field)
        if isinstance(key, dict) or (isinstance(own, str | int) and str(own) == texts[0]):
            for column in parts:
                row.pop(column, None)
        return texts[0] if len(texts) == 1 else key_text(msgspec.json.encode(texts).decode(), "id")

    def _field_id(self, row: Any) -> str:
        columns = flatten(row) if row and isinstance(row, dict) else {}
        name = find_column(columns, self._id_field)
        return key_text(columns[name][0], "id") if name else ""

    def _deleted_id(self, message: Received, change: RowChange) -> str:
        if self._settings.ids_from_key:
            return self._take_key(message.key, {})
        if record_id := self._field_id(change.before) or self._field_id(self._key(message.key)):
            return record_id
        raise InputError(f"the delete does not say its {self._id_field!r}")

    def _tombstone_id(self, raw: bytes | None) -> str:
        if self._settings.ids_from_key:
            return self._take_key(raw, {})
        record_id = self._field_id(self._key(raw))
        # Debezium has said which row in the event before. Any other key could name anything.
        if record_id or self._settings.is_debezium:
            return record_id
        raise InputError(f"the tombstone's key has no {self._id_field!r}: take ids from the key")
