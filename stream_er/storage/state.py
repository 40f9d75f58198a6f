"""What the store's keys mean, in format 1. Numbers in keys are 8 bytes, big-endian.

    h                   the header below
    r serial            a record: source, id, values and the time of its last change
    p serial            its entity and its pairs (see `entities.packing`)
    j hash of two keys  a judgement, and its number in the order of the log
    s entity            the entity that a retired one was merged into
    b version, part     a model bundle, in parts
    n part              pairs that the rematch under way has scored

A serial number is given to each version of a record, in order of arrival. The LSH tables are a
function of the records and the model, and are filled again from them when a store is opened.
"""

import hashlib
import sys
from collections.abc import Iterator
from itertools import count, takewhile

import msgspec
import numpy as np

from stream_er.kernels import Array
from stream_er.records import Judgement, Record, RecordKey, Rules
from stream_er.records.record import PackedRecord
from stream_er.storage import Store

RECORDS, PAIRS, JUDGEMENTS, SUCCESSORS, REMATCHED = b"r", b"p", b"j", b"s", b"n"
PART_BYTES = 512 * 1024  # so that each value fits a Kafka message
_HEADER, _BUNDLES = b"h", b"b"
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
    data = store.get(_HEADER)
    return None if data is None else msgspec.msgpack.decode(data, type=StoreHeader)


def write_header(store: Store, header: StoreHeader) -> None:
    data = encode(header)
    if data != store.get(_HEADER):
        store.staged[_HEADER] = data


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


def judgement_key(judgement: Judgement) -> bytes:
    """Hashed, since a deleted key outlives its value in RocksDB's manifest and in Kafka."""
    pair = encode(sorted((judgement.left, judgement.right)))
    return JUDGEMENTS + hashlib.sha256(pair).digest()[:16]


def malformation(item: object, kind: type[Judgement | Rules]) -> str | None:
    """Why the store could not read it back. Making one checks no types."""
    try:
        msgspec.msgpack.decode(encode(item), type=kind)
    except (TypeError, msgspec.ValidationError) as error:
        return f"malformed {kind.__name__}: {error}"
    return None


def read_judgements(store: Store) -> list[Judgement]:
    return [msgspec.msgpack.decode(data, type=Judgement) for _, data in store.scan(JUDGEMENTS)]


def read_judgement_numbers(store: Store) -> dict[Judgement, int]:
    """Each judgement's place in the log, among judgements. Release 0.1.0 kept none, so 0."""
    decode = msgspec.msgpack.decode
    return {
        decode(data, type=Judgement): decode(data).get("number", 0)
        for _, data in store.scan(JUDGEMENTS)
    }


def pack_judgement(judgement: Judgement, number: int) -> bytes:
    return encode(msgspec.structs.asdict(judgement) | {"number": number})


def read_bundle(store: Store, version: str) -> bytes:
    """Empty if the store does not have it."""
    return b"".join(filter(None, takewhile(bool, map(store.get, _bundle_keys(version)))))


def write_bundle(store: Store, version: str, bundle: bytes) -> None:
    delete_bundle(store, version)
    for start, key in zip(range(0, len(bundle), PART_BYTES), _bundle_keys(version), strict=False):
        store.staged[key] = bundle[start : start + PART_BYTES]


def delete_bundle(store: Store, version: str) -> None:
    for key in takewhile(store.get, _bundle_keys(version)):
        store.staged[key] = None


def _bundle_keys(version: str) -> Iterator[bytes]:
    return (numbered(_BUNDLES + version.encode(), part) for part in count())
