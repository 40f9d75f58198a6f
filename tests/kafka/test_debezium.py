"""Changes in PostgreSQL, through Debezium in each of its forms, leave the store equal to it."""

import base64
import json
import shutil

from stream_er.storage.catalog import Catalog
from stream_er.storage.store import FrozenStore
from tests.kafka import connect
from tests.kafka.harness import require

SCHEMALESS = {"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false"}
FLATTENED = {
    "transforms": "flat",
    "transforms.flat.type": "io.debezium.transforms.ExtractNewRecordState",
}
CONNECTORS = {
    "wrapped": {"hstore.handling.mode": "map"},
    "schemaless": SCHEMALESS | {"binary.handling.mode": "hex"},
    "flat": FLATTENED
    | {
        "transforms.flat.delete.tombstone.handling.mode": "rewrite",
        "transforms.flat.add.fields": "op,table,source.ts_ms",
    },
    "flat_schemaless": FLATTENED | SCHEMALESS,  # a delete is only a tombstone
}
TYPES = {"born": "date", "visits": "date", "seen": "timestamp_us"}
FORMATS = {
    "wrapped": {"format": "debezium"},
    "schemaless": {"format": "debezium", "types": TYPES},
    "flat": {},  # as plain JSON
    "flat_schemaless": {"format": "debezium", "types": TYPES},
}
# The column that gives each table's ids. Only that of `accounts` is not the primary key.
TABLES = {"customers": "id", "accounts": "no", "audited": "no", "readers": "email", "ledger": "id"}

SCHEMA = """
CREATE EXTENSION hstore;
-- Hashes do not compress, so a few thousand characters of them are moved out of the row.
CREATE FUNCTION hashes(seed text) RETURNS text[] LANGUAGE sql
    RETURN ARRAY(SELECT md5(seed || n) FROM generate_series(1, 200) n);
CREATE FUNCTION long(seed text) RETURNS text LANGUAGE sql RETURN array_to_string(hashes(seed), ' ');
CREATE TABLE customers (
    id int PRIMARY KEY, name text NOT NULL, born date, seen timestamp, balance numeric, bio text,
    profile jsonb, labels hstore, tags text[], scores int[], friends uuid[], visits date[],
    photo bytea
);
CREATE TABLE accounts (id int PRIMARY KEY, no int NOT NULL, name text NOT NULL, bio text);
CREATE TABLE audited (LIKE accounts INCLUDING ALL);
ALTER TABLE audited REPLICA IDENTITY FULL;
CREATE TABLE readers (email text PRIMARY KEY, name text, bio text);
CREATE TABLE ledger (id numeric PRIMARY KEY, name text, bio text);
"""
INSERTS = """
SELECT setseed(0.5);
INSERT INTO customers SELECT n, 'Customer ' || n, date '1979-12-30' + n,
    timestamp '2020-01-01 10:00' + n * interval '1 hour', n + 0.25, long('bio' || n),
    jsonb_build_object('address', jsonb_build_object('city', 'Leeds'), 'notes', long('j' || n)),
    hstore('note', long('h' || n)), hashes('t' || n),
    ARRAY(SELECT (random() * 2e9)::int FROM generate_series(1, 700)), hashes('u' || n)::uuid[],
    ARRAY(SELECT date '1000-01-01' + (random() * 2e6)::int FROM generate_series(1, 700)),
    long('p' || n)::bytea
    FROM generate_series({0}, {0} + 4) n;
INSERT INTO customers (id, name, born, seen) VALUES
    ({0} + 5, 'Ever', 'infinity', 'infinity'), ({0} + 6, 'Never', '-infinity', '-infinity');
INSERT INTO accounts SELECT 50 + n, n, 'Holder ' || n, long('a' || n)
    FROM generate_series({0}, {0} + 5) n;
INSERT INTO audited SELECT * FROM accounts WHERE no BETWEEN {0} AND {0} + 5;
INSERT INTO readers SELECT 'r' || n || '@example.org', 'Reader ' || n, long('r' || n)
    FROM generate_series({0}, {0} + 2) n;
INSERT INTO ledger SELECT n, 'Line ' || n, long('l' || n) FROM generate_series({0}, {0} + 2) n;
"""
ACCOUNT_CHANGES = """
UPDATE TABLE SET name = 'Renamed' WHERE no = {0} + 1;
UPDATE TABLE SET no = no + 100 WHERE no = {0} + 2;
UPDATE TABLE SET id = id + 100 WHERE no = {0} + 3;
UPDATE TABLE SET id = id + 100, no = no + 100 WHERE no = {0} + 4;
DELETE FROM TABLE WHERE no = {0} + 5;
"""
CHANGES = """
UPDATE customers SET name = 'Renamed' WHERE id = {0};
UPDATE customers SET bio = NULL, profile = jsonb_build_object('notes', 'brief') WHERE id = {0} + 1;
UPDATE customers SET id = id + 100 WHERE id = {0} + 1;
UPDATE customers SET id = id + 100, name = 'Moved twice' WHERE id = {0} + 101;
UPDATE customers SET id = -1 WHERE id = {0} + 2;
UPDATE customers SET id = {0} + 2 WHERE id = {0} + 3;
UPDATE customers SET id = {0} + 3 WHERE id = -1;
DELETE FROM customers WHERE id = {0} + 4;
UPDATE readers SET email = 'new.' || email WHERE name = 'Reader ' || {0};
DELETE FROM readers WHERE name = 'Reader ' || {0} + 1;
UPDATE ledger SET id = id + 100 WHERE id = {0};
DELETE FROM ledger WHERE id = {0} + 1;
""" + "".join(ACCOUNT_CHANGES.replace("TABLE", name) for name in ("accounts", "audited"))


def texts(column, value):
    """A value of PostgreSQL's own JSON for a row, as the columns of a record."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from texts(f"{column}.{name}", item)
    elif value is not None:
        yield column, ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def as_records(rows, form, table):
    records = {}
    for row in map(dict, rows):
        if row.get("photo"):  # only a schema tells bytes from the text that they are sent as
            photo = bytes.fromhex(row["photo"].removeprefix("\\x"))
            sent = {"schemaless": photo.hex(), "flat_schemaless": base64.b64encode(photo).decode()}
            row["photo"] = sent.get(form, photo.decode())
        record_id = row["email"] if table == "readers" else row.pop(TABLES[table])
        records[str(record_id)] = dict(pair for item in row.items() for pair in texts(*item))
    return records


def stored(directory):
    records = {f"{form}.{table}": {} for form in FORMATS for table in TABLES}
    with FrozenStore(directory) as store:
        catalog = Catalog(store, 0)
        for record in catalog.records(catalog.live_rows()):
            records[record.key.source][record.key.id] = record.values
    return records


def input_settings(form, table):
    is_default = TABLES[table] == "id" or table == "readers" and FORMATS[form]
    ids = {} if is_default else {"id_field": TABLES[table]}
    return {"topic": f"{form}.public.{table}", **FORMATS[form], **ids}


def differences(database, directory):
    """By source, id and column: the start of the table's value, and of the store's."""
    found, tables = {}, {table: database.rows(f"SELECT * FROM {table}") for table in TABLES}
    for source, records in stored(directory).items():
        form, table = source.split(".")
        rows = as_records(tables[table], form, table)
        assert rows
        for name in rows.keys() | records.keys():
            row, record = rows.get(name, {}), records.get(name, {})
            for column, _ in row.items() ^ record.items():
                found[source, name, column] = [side.get(column, "")[:40] for side in (row, record)]
    return found


def assert_each_large_column_was_left_out(service):
    streams = service.cluster.streams("schemaless.public.customers")
    batches = (batch for stream in streams for batch in service.cluster.read(stream, 0))
    rows = (json.loads(item.value)["after"] for batch in batches for item in batch if item.value)
    renamed = next(row for row in rows if row and row["name"] == "Renamed")
    for column in ("bio", "profile", "labels", "tags", "scores", "friends", "visits", "photo"):
        assert renamed[column] and len(json.dumps(renamed[column])) < 200


def test_the_store_equals_the_tables(service):
    programs, state = connect.postgres_programs(), service.directory / "worker"
    require(programs, "the Debezium test needs PostgreSQL")
    inputs = {f"{f}.{table}": input_settings(f, table) for f in FORMATS for table in TABLES}

    def has_caught_up():
        assert process.poll() is None, (service.directory / "connect.log").read_text()
        return not differences(database, state)

    def assert_catches_up():
        try:
            service.until(has_caught_up, pause=1)
        except AssertionError as error:
            raise AssertionError(differences(database, state)) from error

    with connect.database(programs) as database:
        database.run(SCHEMA + INSERTS.format(0))  # which come as the snapshot
        brokers = service.settings.kafka.brokers
        with connect.debezium(database, brokers, service.directory, CONNECTORS) as process:
            worker = service.worker(kafka__inputs=json.dumps(inputs))
            assert_catches_up()
            database.run(CHANGES.format(0))
            assert_catches_up()

            # These are a backlog, in which one partition is read far ahead of another, and what
            # was known of each row must come from the changelog.
            worker.kill()
            shutil.rmtree(state)
            database.run(INSERTS.format(10) + CHANGES.format(10))
            database.run("DELETE FROM accounts WHERE no = 1; DELETE FROM audited WHERE no = 1")
            service.worker(kafka__inputs=json.dumps(inputs))
            assert_catches_up()
    service.settle(*(item["topic"] for item in inputs.values()))
    assert service.values(service.topics.dead_letters) == []
    assert_each_large_column_was_left_out(service)
