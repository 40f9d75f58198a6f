"""Whichever order a table's partitions are read in, the records come to equal its rows."""

import json
import random
import time
from collections import defaultdict
from types import SimpleNamespace

import pytest

from stream_er.engine.log import Expire, Put
from stream_er.records import Record, RecordKey
from stream_er.records.tables import InputSettings
from stream_er.storage import Store
from stream_er_agents.sources.rows import ROW_PREFIX, TableRows
from tests.kafka.decoding import decode, event

UNAVAILABLE = "__debezium_unavailable_value"
LARGE = ("bio", "more")


class Table:
    """Makes the messages that test_debezium.py sees from PostgreSQL's default replica identity."""

    def __init__(self, flattened=False, **options):
        self.rows, self.partitions = {}, defaultdict(list)
        self._flattened, self._options = flattened, options

    def insert(self, row):
        self.rows[row["id"]] = row
        self._send(row["id"], "c", row)

    def update(self, key, **changes):
        row = self.rows.pop(key) | changes
        self.rows[row["id"]] = row
        sent = row | {column: UNAVAILABLE for column in LARGE if column not in changes}
        if row["id"] == key:
            return self._send(key, "u", sent)
        self._send_delete(key, newkey=row["id"])
        self._send(row["id"], "c", sent, oldkey=key)

    def delete(self, key):
        del self.rows[key]
        self._send_delete(key)

    def changes(self):
        return [change for partition in self.partitions.values() for change in partition]

    def _send_delete(self, key, **headers):
        if not self._flattened:
            self._emit(key, event("d", before={"id": key, "no": 0}), headers)
        self._emit(key, None, headers)

    def _send(self, key, op, row, **headers):
        self._emit(key, row if self._flattened else event(op, row), headers)

    def _emit(self, key, value, headers):
        named = [(f"__debezium.{n}", json.dumps({"id": k}).encode()) for n, k in headers.items()]
        options = self._options | {"format": "debezium", "stream": f"t/{key % 3}"}
        self.partitions[key % 3].append(decode({"id": key}, value, headers=named, **options))


class Resolver:
    """`TableRows` on a real store, before a dictionary that stands in for the engine."""

    def __init__(self, store):
        self.store, self.records, self.refusals, self.deleted = store, {}, [], []
        self.row_by_key = SimpleNamespace(get=lambda key: key if key in self.records else None)
        self.restart()

    def record(self, key):
        return Record(key, self.records[key])

    def restart(self):
        self.store.commit()
        self._rows = TableRows(self, self.store, InputSettings())

    def apply(self, changes):
        for run in self._rows.completed(changes, lambda *why: self.refusals.append(why[2])):
            for entry in run:
                if isinstance(entry, Put):
                    self.records[entry.record.key] = entry.record.values
                elif isinstance(entry, Expire):
                    self.records.clear()
                elif self.records.pop(entry.key, None) is not None:
                    self.deleted.append(entry.key.id)

    def by_id(self):
        return {key.id: values for key, values in self.records.items()}

    def remembered(self):
        self.store.commit()
        return b"".join(value for _, value in self.store.scan(ROW_PREFIX))


@pytest.fixture
def resolver(tmp_path):
    with Store(tmp_path) as store:
        yield Resolver(store)


def new_row(key, number, mark):
    return {"id": key, "no": number, "name": mark, "bio": f"b{mark}", "more": f'{{"a": "{mark}"}}'}


def change_at_random(table, dice, mark):
    """Keys and numbers are few, so that they are reused and swapped."""
    free = dice.choice([key for key in range(6) if key not in table.rows])
    number = dice.choice(sorted({*range(6)} - {row["no"] for row in table.rows.values()}))
    if not table.rows or len(table.rows) < 4 and dice.random() < 0.3:
        return table.insert(new_row(free, number, mark))
    key = dice.choice(sorted(table.rows))
    if dice.random() < 0.1:
        return table.delete(key)
    chances = {"id": 0.6, "no": 0.2, "name": 0.5, "bio": 0.15, "more": 0.15}
    row = new_row(free, number, mark)
    table.update(key, **{c: row[c] for c, chance in chances.items() if dice.random() < chance})


def stored_form(row, id_column):
    values = {column: str(value) for column, value in row.items() if column != id_column}
    values["more.a"] = json.loads(values.pop("more"))["a"]
    return values


@pytest.mark.parametrize("flattened", [False, True])
@pytest.mark.parametrize("id_column", ["id", "no"])
def test_any_order_of_the_partitions_gives_the_table(tmp_path, id_column, flattened):
    with Store(tmp_path) as store:
        for seed in range(100):
            dice, table = random.Random(seed), Table(flattened, id_field=id_column)
            for step in range(25):
                change_at_random(table, dice, f"v{step}")
            resolver, unread = Resolver(store), list(table.partitions.values())
            while unread := [partition for partition in unread if partition]:
                partition, count = dice.choice(unread), dice.choice([1, 1, 3, 50])
                resolver.apply(partition[:count])
                del partition[:count]
                if dice.random() < 0.05:
                    resolver.restart()
            rows = table.rows.values()
            wanted = {str(row[id_column]): stored_form(row, id_column) for row in rows}
            assert (resolver.by_id(), resolver.refusals) == (wanted, []), seed
            assert b"bv" not in resolver.remembered(), "no value is kept outside a record"
            store.staged.update((key, None) for key, _ in store.scan(ROW_PREFIX))


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_a_record_whose_id_stays_outlives_a_new_primary_key(resolver, order):
    """Deleting it for a moment would cost it its entity id and its judgements."""
    table = Table(id_field="no")
    table.insert(new_row(1, 7, "x"))
    resolver.apply([table.partitions[1].pop()])
    table.update(1, id=2)
    for partition in order:
        resolver.apply(table.partitions[partition])
    assert resolver.deleted == [] and resolver.by_id()["7"]["bio"] == "bx"


def test_a_change_of_key_that_is_sent_twice_keeps_the_values(resolver):
    table = Table()
    table.insert(new_row(1, 7, "x"))
    table.update(1, id=2)
    resolver.apply(table.changes() + table.changes()[1:])
    assert resolver.by_id() == {"2": stored_form(table.rows[2], "id")}


def test_the_values_of_a_row_whose_insert_never_comes_are_erased(resolver, monkeypatch):
    table = Table()
    table.insert(new_row(1, 7, "secret"))
    table.update(1, id=2)
    resolver.apply(table.partitions[1])
    assert b"secret" in resolver.remembered()
    later = time.time() + 8 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    resolver.apply([])
    assert resolver.remembered() == b"" and resolver.records == {}


def test_values_that_have_expired_are_not_kept(resolver):
    table = Table()
    table.insert(new_row(1, 7, "x"))
    table.update(1, name="Ada")
    insert, update = table.changes()
    resolver.apply([insert, Expire(1), update])
    assert resolver.by_id() == {"1": {"no": "7", "name": "Ada"}}


def test_kept_values_cannot_take_a_record_past_its_limit(resolver):
    table = Table()
    table.insert({"id": 1, "bio": "b" * 400_000, "more": "m"})
    table.update(1, more="m" * 400_000)
    resolver.apply(table.changes())
    assert resolver.by_id()["1"]["more"] == "m" and "larger than" in resolver.refusals[0]


def test_the_delete_of_an_unknown_row_is_refused_once_and_takes_no_other_record(resolver):
    resolver.records[RecordKey("crm", "0")] = {"name": "Ada"}
    table = Table(id_field="no")
    table.rows[1] = {}
    table.delete(1)
    resolver.apply(table.changes())
    assert list(resolver.by_id()) == ["0"] and len(resolver.refusals) == 1


@pytest.mark.parametrize("key", [None, {"tenant": "a"}])
def test_before_says_which_record_where_the_key_does_not_name_one_row(resolver, key):
    def change(*arguments):
        return decode(
            key, arguments and event(*arguments) or None, format="debezium", id_field="no"
        )

    rows = {number: {"no": number, "name": "Ada"} for number in (1, 2, 3, 4)}
    changes = [change("c", rows[1]), change("c", rows[2]), change("c", rows[3])]
    changes += [change("u", rows[4], rows[1]), change("d", None, rows[2]), change()]
    resolver.apply([item for item in changes if item])
    assert sorted(resolver.by_id()) == ["3", "4"] and resolver.refusals == []
