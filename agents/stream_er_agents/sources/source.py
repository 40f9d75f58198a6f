"""One source's messages as log entries."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from stream_er.engine.log import Delete, Put
from stream_er.errors import InputError
from stream_er.records import Record, RecordKey, to_record
from stream_er.records.parsing import NO_COLUMN, find_column, flatten
from stream_er.records.scalars import clean_text, key_text
from stream_er.records.tables import InputSettings
from stream_er.settings.kafka import InputTopic
from stream_er_agents.messages.rows import RowChange
from stream_er_agents.messages.wire import Received, sent_at
from stream_er_agents.sources import debezium, keys
from stream_er_agents.sources.debezium import Row, RowEvent
from stream_er_agents.sources.logical_types import DECLARED, bare_decimal, by_field
from stream_er_agents.sources.payloads import Payload, read_json, read_plain_key

if TYPE_CHECKING:
    from stream_er_agents.sources.registry import Registry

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

    def parts_with_schemas(self, message: Received) -> tuple[bytes | None, ...]:
        """A key that is not read may be anything, even bytes that look like a schema's id."""
        is_framed = self._reads_key(message) and not self._settings.key_format
        return (message.key, message.value) if is_framed else (message.value,)

    def decode(self, message: Received, stream: str) -> Put | Delete | RowChange | None:
        """`None` for a message that is about no record, such as a heartbeat."""
        if self.registry and any(name in _SCHEMA_HEADERS for name, _ in message.headers):
            raise InputError("the schema's id is in a header: have the producer prefix it instead")
        origin = stream, message.offset
        is_debezium = self._is_debezium(message)
        # Flattening leaves a delete's schema in place, so the converter writes its null out.
        is_null = is_debezium and message.value == b"null"
        data, typed, _ = self._value(None if is_null else message.value)
        if data is not None and not isinstance(data, dict):
            raise InputError("the message is not an object with fields")
        if data and not self._settings.is_debezium and debezium.is_change_event(data):
            raise InputError("this is a Debezium change event: set the input's format")
        if is_debezium:
            if data is not None and debezium.is_about_no_row(data):
                return None
            event = self._event(message, data)
            return self._row_change(message, event, typed, origin, key_is_the_rows=True)
        if data is None:
            gone = RecordKey(self.name, self._tombstone_id(message))
            return Delete(gone, sent_at(message), origin=origin)
        if debezium.has_own_fields(data, message.value or b""):
            # Other producers borrow `__deleted`, and their key may be a region or a tenant.
            event = debezium.read_flattened(data)
            return self._row_change(message, event, typed, origin, key_is_the_rows=False)
        key = self._key(message) if self._settings.ids_from_key else keys.NO_KEY
        return Put(self._record(key.data, data), sent_at(message), origin=origin)

    def _value(self, raw: bytes | None) -> Payload:
        if raw is None:
            return Payload(None, typed=False)
        return self.registry.read(raw) if self.registry else read_json(raw)

    def _is_debezium(self, message: Received) -> bool:
        return self._settings.is_debezium or debezium.has_own_headers(message)

    def _reads_key(self, message: Received) -> bool:
        return self._is_debezium(message) or self._settings.ids_from_key or message.value is None

    def _key(self, message: Received) -> Payload:
        raw = message.key
        if not raw or self.registry and not self._reads_key(message):
            return keys.NO_KEY
        if self._settings.key_format:
            return keys.read_binary_key(raw, self._settings.key_format)
        # Avro values often come with keys in plain text.
        if self.registry and self.registry.is_framed(raw):
            return self.registry.read(raw)
        return read_plain_key(raw)

    def _record(self, key: Any, row: Row) -> Record:
        """An id is no evidence of a match, so its columns leave, unless it is a natural key."""
        record_id, id_field = None, self._id_field
        if self._settings.ids_from_key:
            record_id, own = keys.id_in(key), row.get(id_field)
            is_repeated = isinstance(own, str | int) and str(own) == record_id
            for column in key if isinstance(key, dict) else [id_field] * is_repeated:
                if not self._is_natural(column, row.get(column)):
                    row.pop(column, None)
        for column in [c for c in row if self._input.drops(c) and not find_column([c], id_field)]:
            del row[column]  # now, so that what it holds cannot get the row refused
        record = to_record(
            self._declared(row) if self._declared else row,
            default_source=self.name,
            default_id=record_id,
            id_column=NO_COLUMN if record_id else id_field,
            source_column=NO_COLUMN,
        )
        if not record_id and self._is_natural(id_field, record.key.id):
            record.values[id_field] = record.key.id
        return self._input.to_store(record, id_field)

    def _is_natural(self, column: str, value: Any) -> bool:
        # A value under the id column's own name would clash with the id in every export.
        return column != self._input.id_column and keys.is_natural(column, value)

    def _field_id(self, row: Any) -> str:
        if not row or not isinstance(row, dict):
            return ""
        columns = flatten({column: bare_decimal(value) for column, value in row.items()})
        name = find_column(columns, self._id_field)
        return key_text(columns[name][0], "id") if name else ""

    def _tombstone_id(self, message: Received) -> str:
        key = self._key(message).data
        if record_id := keys.id_in(key) if self._settings.ids_from_key else self._field_id(key):
            return record_id
        raise InputError(f"the tombstone's key has no {self._id_field!r}: take ids from the key")

    # Debezium

    def _event(self, message: Received, data: Row | None) -> RowEvent:
        if data is None:
            return debezium.TOMBSTONE
        if "op" in data and data.keys() & {"before", "after"} or data.get("op") == "t":
            return debezium.read_envelope(data)
        key = self._key(message).data
        holds_its_key = isinstance(key, dict) and key.keys() <= data.keys()
        is_marked = debezium.has_own_headers(message) or debezium.has_own_fields(data, b"")
        if (holds_its_key or is_marked) and not {"ddl", "source"} <= data.keys():
            return debezium.read_flattened(data)
        raise InputError("not a Debezium change event: it has no known 'op'")

    def _row_change(
        self,
        message: Received,
        event: RowEvent,
        typed: bool,
        origin: tuple[str, int],
        *,
        key_is_the_rows: bool,
    ) -> RowChange | None:
        key, primary_key, former_id = keys.NO_KEY, "", ""
        if self._settings.ids_from_key:
            key = self._key(message)
            former_id = keys.id_in(key.data)
        else:
            with suppress(InputError):  # the id does not depend on it
                key = self._key(message)
                if isinstance(key.data, dict) and not (former_id := self._field_id(key.data)):
                    primary_key = keys.id_in(key.data)
            said = self._field_id(event.before)
            if not (former_id or primary_key and debezium.may_be_filler(said)):
                former_id = said
            primary_key = primary_key if key_is_the_rows else ""

        kept: tuple[str, ...] = ()
        if event.after is not None:
            kept = tuple(map(clean_text, debezium.take_unavailable(event.after, event.before)))
            record = self._record(key.data, self._unpacked(event.after, typed))
            record_key, values = record.key, record.values
            former_id = record_key.id if event.is_insert else former_id
        elif former_id or primary_key:
            record_key, values = RecordKey(self.name, former_id), None
        elif event is debezium.TOMBSTONE:
            return None  # the event before it has said which row
        else:
            raise InputError(
                f"the delete does not say its {self._id_field!r}: set the input's format to "
                "debezium, or the table's REPLICA IDENTITY to FULL"
            )
        move = keys.key_change(message, key)
        return RowChange(
            record_key, values, sent_at(message), kept, primary_key, former_id, move, origin
        )

    def _unpacked(self, row: Row, typed: bool) -> Row:
        declared = self._settings.types
        if not typed:
            stored = {c: value for c, value in row.items() if not self._input.drops(c)}
            debezium.refuse_bare_dates(stored, declared)
        return {c: value if c in declared else debezium.unpacked(value) for c, value in row.items()}
