"""What the store's keys mean, in format 1. Numbers in keys are 8 bytes, big-endian.

    h                   the header below
    r serial            a record: source, id, values and the time of its last change
    p serial            its entity and its pairs (see `entities.packing`)
    j hash of two keys  a judgement, and its number in the order of the log
    k hash of two keys  a hold (see `judgements`)
    m number            a merge or a split (see `history`)
    e entity, number    that move concerns the entity
    i hash of a key     the numbers of the moves that mention the record
    d number, part      the records that a split or a join found on each side
    s entity            the entity that a retired one was merged into
    b version, part     a model bundle, in parts
    n part              pairs that the rematch under way has scored

A serial number is given to each version of a record, in order of arrival. The LSH tables are a
function of the records and the model, and are no part of it: see `engine.saved`.
"""

import hashlib
import sys
from collections.abc import Iterator
from itertools import count, takewhile

import msgspec
import numpy as np

from stream_er.kernels import Array
from stream_er.records import Judgement, Label, Record, RecordKey, Rules
from stream_er.records.record import PackedRecord
from stream_er.storage import Store

RECORDS, PAIRS, JUDGEMENTS, SUCCESSORS, REMATCHED = b"r", b"p", b"j", b"s", b"n"
HOLDS, MOVES, MOVES_BY_ENTITY, MENTIONS, DECISION_PARTS = b"k", b"m", b"e", b"i", b"d"
PART_BYTES = 512 * 1024  # so that each value fits a Kafka message
HEADER, _BUNDLES = b"h", b"b"
_NUMBER_BYTES = 8
NUMBERED = np.dtype([("prefix", "S1"), ("number", f">u{_NUMBER_BYTES}")])


class GenerationState(msgspec.Struct):
    model: str
    rules: Rules
    next_serial: int = 0  # records from this serial number on have not been matched


class StoreHeader(msgspec.Struct):
    active: GenerationState
    pending: GenerationState | None = None
    rematched_parts: int = 0
    versions: list[str] = []  # the models that are kept, in the order in which they came
    pinned: bool = False
    record_count: int = 0
    next_serial: int = 0
    last_entity: int = 0
    last_event: int = 0
    last_judgement: int = 0
    debt: int = 0  # see `entities.arrivals`
    positions: dict[str, int] = {}  # the last offset applied, by stream
    candidate: str | None = None  # the version that waits for approval
    dropped: frozenset[str] = frozenset()  # columns that are taken out of arriving records


class StoredJudgement(msgspec.Struct, frozen=True, omit_defaults=True):
    """Its first fields are a `Judgement`'s, so that it can be read as one."""

    left: RecordKey
    right: RecordKey
    label: Label
    by: str = ""
    at: float = 0.0
    number: int = 0  # its place in the log, among judgements. Release 0.1.0 kept none.
    decision: int = 0  # the split or join that made it
    is_hold: bool = False
    replaced: "StoredJudgement | None" = None  # comes back if the decision is undone

    @property
    def judgement(self) -> Judgement:
        return Judgement(self.left, self.right, self.label, self.by, self.at)

    @property
    def pair(self) -> tuple[RecordKey, RecordKey]:
        return (self.left, self.right) if self.left < self.right else (self.right, self.left)

    @property
    def decisions(self) -> set[int]:
        """Its own, and those of the judgements that it replaced."""
        earlier = self.replaced.decisions if self.replaced else set()
        return earlier | {self.decision} if self.decision else earlier

    def latest(self, count: int) -> "StoredJudgement":
        """With no more than `count` judgements in all, itself included."""
        earlier = self.replaced.latest(count - 1) if self.replaced and count > 1 else None
        return msgspec.structs.replace(self, replaced=earlier)

    def without(self, decision: int) -> "StoredJudgement | None":
        """The pair's judgement, had that decision never been made."""
        earlier = self.replaced and self.replaced.without(decision)
        if self.decision == decision:
            return earlier
        return msgspec.structs.replace(self, replaced=earlier)


encode = msgspec.msgpack.Encoder(order="deterministic").encode
_encode_in_order = msgspec.msgpack.Encoder().encode
_decode_record = msgspec.msgpack.Decoder(tuple[str, str, dict[str, str], float]).decode
_decode_head = msgspec.msgpack.Decoder(tuple[str, str, msgspec.Raw, float]).decode


def numbered(prefix: bytes, number: int) -> bytes:
    return prefix + number.to_bytes(_NUMBER_BYTES)


def all_numbered(prefix: bytes, numbers: Array) -> list[bytes]:
    """`numbered` for each of many numbers, at numpy's speed."""
    keys = np.empty(len(numbers), NUMBERED)
    keys["prefix"], keys["number"] = prefix, numbers
    return keys.view(f"V{keys.itemsize}").tolist()


def read_header(store: Store) -> StoreHeader | None:
    data = store.get(HEADER)
    return None if data is None else msgspec.msgpack.decode(data, type=StoreHeader)


def write_header(store: Store, header: StoreHeader) -> None:
    data = encode(header)
    if data != store.get(HEADER):
        store.staged[HEADER] = data


def pack_record(record: Record | PackedRecord, at: float) -> bytes:
    return _encode_in_order((record.key.source, record.key.id, record.values, at))


def unpack_record(data: bytes) -> Record:
    source, record_id, values, _ = _decode_record(data)
    return Record(RecordKey(source, record_id), values)


def unpack_key(data: bytes) -> tuple[RecordKey, float]:
    """A record's key and the time of its last change. Keys share the text of their source."""
    source, record_id, _, at = _decode_head(data)
    return RecordKey(sys.intern(source), record_id), at


def unpack_entity(pairs: bytes) -> int:
    return int.from_bytes(pairs[:_NUMBER_BYTES], "little") >> 1


def judgement_key(judgement: StoredJudgement) -> bytes:
    return (HOLDS if judgement.is_hold else JUDGEMENTS) + _hashed(judgement.pair)


def mentions_key(key: RecordKey) -> bytes:
    return MENTIONS + _hashed(key)


def _hashed(keys: object) -> bytes:
    """Since a deleted key outlives its value in RocksDB's manifest and in Kafka."""
    return hashlib.sha256(encode(keys)).digest()[:16]


def malformation(item: object, kind: type[msgspec.Struct]) -> str | None:
    """Why the store could not read it back. Making one checks no types."""
    try:
        msgspec.msgpack.decode(encode(item), type=kind)
    except (TypeError, UnicodeError, OverflowError, msgspec.ValidationError) as error:
        return f"malformed {kind.__name__}: {error}"
    return None


def read_judgements(store: Store) -> list[Judgement]:
    return [msgspec.msgpack.decode(data, type=Judgement) for _, data in store.scan(JUDGEMENTS)]


def read_stored_judgements(store: Store, *, with_holds: bool = True) -> Iterator[StoredJudgement]:
    decode = msgspec.msgpack.Decoder(StoredJudgement).decode
    for prefix in (JUDGEMENTS, HOLDS) if with_holds else (JUDGEMENTS,):
        yield from (decode(data) for _, data in store.scan(prefix))


def read_judgement_numbers(store: Store) -> dict[Judgement, int]:
    return {item.judgement: item.number for item in read_stored_judgements(store, with_holds=False)}


def current_entity(store: Store, entity: int) -> int:
    """The entity itself or, if it has retired in a merge, the one that has its records."""
    while successor := store.get(numbered(SUCCESSORS, entity)):
        entity = int.from_bytes(successor)
    return entity


def read_bundle(store: Store, version: str) -> bytes:
    """Empty if the store does not have it."""
    return read_long(store, _BUNDLES + version.encode())


def write_bundle(store: Store, version: str, bundle: bytes) -> None:
    write_long(store, _BUNDLES + version.encode(), bundle)


def delete_bundle(store: Store, version: str) -> None:
    delete_long(store, _BUNDLES + version.encode())


def read_long(store: Store, prefix: bytes) -> bytes:
    """A value of any length, which is kept in parts."""
    return b"".join(filter(None, takewhile(bool, map(store.get, _part_keys(prefix)))))


def write_long(store: Store, prefix: bytes, value: bytes) -> None:
    delete_long(store, prefix)
    for start, key in zip(range(0, len(value), PART_BYTES), _part_keys(prefix), strict=False):
        store.staged[key] = value[start : start + PART_BYTES]


def delete_long(store: Store, prefix: bytes) -> None:
    for key in takewhile(store.get, _part_keys(prefix)):
        store.staged[key] = None


def _part_keys(prefix: bytes) -> Iterator[bytes]:
    return (numbered(prefix, part) for part in count())
