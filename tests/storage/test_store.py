from contextlib import suppress

import pytest

from stream_er import Deduplicator
from stream_er.errors import StoreError
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.storage.backups import back_up, restore
from stream_er.storage.store import CATCHING_UP_KEY, STORE_FORMAT
from stream_er.synthetic import people


def test_only_committed_writes_outlast_the_store(tmp_path):
    with Store(tmp_path) as store:
        store.staged |= {b"a1": b"x", b"a2": b"y", b"b1": b"z"}
        store.commit()
        store.staged |= {b"a1": None, b"a3": b"w"}
        assert store.get(b"a1") is None and store.get_many([b"a3", b"a2"]) == [b"w", b"y"]
    with Store(tmp_path) as store:
        assert dict(store.scan(b"a")) == {b"a1": b"x", b"a2": b"y"}


def test_a_locked_store_is_refused(tmp_path):
    with Store(tmp_path), pytest.raises(StoreError, match="in use"):
        Store(tmp_path)


def test_a_missing_store_is_not_made_by_reading(tmp_path):
    with pytest.raises(StoreError, match="no store"):
        Store(tmp_path / "absent", create=False)
    assert not (tmp_path / "absent").exists()


def test_a_newer_format_is_refused_and_the_lock_released(tmp_path):
    with Store(tmp_path) as store:
        store.staged[b"\x00format"] = b"%d" % (STORE_FORMAT + 1)
        store.commit()
    for _ in range(2):
        with pytest.raises(StoreError, match="upgrade stream-er"):
            Store(tmp_path)


def lz4_block(data, at):
    """Decode as RocksDB writes it: the size as a varint, then an LZ4 block. Else give nothing."""

    def length(first):
        nonlocal at
        total, more = first, first == 15
        while more:
            total, more, at = total + data[at], data[at] == 255, at + 1
        return total

    size = (data[at] & 127) | data[at + 1] << 7
    out, at = bytearray(), at + 2
    while len(out) < size:
        token, at = data[at], at + 1
        count = length(token >> 4)
        out, at = out + data[at : at + count], at + count
        if len(out) >= size:
            break
        back, at = data[at] | data[at + 1] << 8, at + 2
        if not 0 < back <= len(out):
            return b""
        for _ in range(length(token & 15) + 4):
            out.append(out[-back])
    return bytes(out)


def everything_in(folder):
    """Every file's bytes, and whatever decompresses from any offset of a table file.

    RocksDB's own readers would hide the values that a tombstone covers.
    """
    found = []
    for path in (path for path in folder.rglob("*") if path.is_file()):
        found.append(data := path.read_bytes())
        for at in range(len(data) - 2 if path.suffix == ".sst" else 0):
            if data[at] >= 128 > data[at + 1]:  # a size from 128 bytes to 16 KiB
                with suppress(IndexError):
                    found.append(lz4_block(data, at))
    return found


def test_a_purge_leaves_none_of_a_deleted_or_replaced_records_values(tmp_path):
    # A value that repeats itself is never stored whole once it is compressed.
    compressed, replaced, secret_id = "Zqx" * 12, "Wyvernmoor", "ysolde@example.org"
    secret = {"id": secret_id, "first_name": "Ysoldewyn", "surname": compressed}
    values = [text.encode() for text in (compressed, replaced, secret_id, "Ysoldewyn")]
    with Deduplicator(tmp_path, Settings()) as store:
        store.add(record for record, _ in people(250, 5))
        store.add([secret, {"id": "mover", "city": replaced}])
        store.judge(("records", secret_id), ("records", "mover"), "distinct")
        assert store.train().promoted
        store.purge()
        store.delete(("records", secret_id))
        store.add({"id": "mover", "city": "Dunmere"})
        before = b"".join(everything_in(tmp_path))
        assert all(value in before for value in values)
        assert not any(values[0] in path.read_bytes() for path in tmp_path.glob("rocksdb/*"))
        store.purge()
        after = b"".join(everything_in(tmp_path)).lower()
        assert [value for value in values if value.lower() in after] == []
        assert len(store) == 251 and b"dunmere" in after


def test_part_of_a_copy_from_kafka_is_not_opened(tmp_path):
    with Store(tmp_path) as store:
        store.staged[CATCHING_UP_KEY] = b""
        store.commit()
    with pytest.raises(StoreError, match="start its worker"):
        Deduplicator(tmp_path, Settings())


def test_history_is_backed_up_and_a_deleted_record_is_erased_from_it(tmp_path):
    twins = [("crm", "ysolde@example.org"), ("crm", "yvaine@example.org"), ("crm", "3")]
    secrets = [b"ysolde@", b"Wyvernmoor", b"Thistledown", b"yvaine@"]
    with Deduplicator(tmp_path / "state", Settings()) as store:
        values = {"name": "Adelheid Quarrington", "phone": "202 555 0143"}
        store.add([values | {"id": name} for _, name in twins], source="crm")
        store.undo(store.split(twins[0], by="kim", note="Wyvernmoor"), note="Thistledown")
        number = store.split(twins[0])
        kept = store.history(twins[2])
    back_up(tmp_path / "state", tmp_path / "backup")
    restore(tmp_path / "backup", tmp_path / "copy")

    def found_after_deleting(key):
        store.delete(key)
        store.purge()
        stored = b"".join(everything_in(tmp_path / "copy"))
        return [secret for secret in secrets if secret in stored]

    with Deduplicator(tmp_path / "copy", Settings()) as store:
        assert store.history(twins[2]) == kept
        assert [item.why.note for item in kept if item.why] == ["", "Thistledown", "Wyvernmoor"]
        assert found_after_deleting(("crm", "unknown")) == secrets
        assert found_after_deleting(twins[1]) == [b"ysolde@"]  # it never moved, yet notes go
        store.undo(number)
        assert found_after_deleting(twins[0]) == []
