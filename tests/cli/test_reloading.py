"""Running `resolve` again, on files whose ids and sources do not say all."""

import json
import random

import pandas as pd
import pytest

from stream_er import Deduplicator, Record, RecordKey, StreamErError
from stream_er.synthetic import people

INTO = "--state s --out out.csv --pin-model"


def customers(seed, count=70, id_column="id"):
    """People who all differ, with values that they all share."""
    distinct = {entity: record for record, entity in people(3 * count, seed)}
    rows = [{**record.values, "country": "United Kingdom"} for record in distinct.values()]
    return [
        {id_column: str(n), **row} if id_column else row for n, row in enumerate(rows[:count], 1)
    ]


def keys(run):
    run("export --state s --out out.csv")
    return {(row["source"], row["id"]): row["entity_id"] for row in run.rows("out.csv")}


@pytest.mark.parametrize("count", [3, 70])
def test_another_systems_export_does_not_overwrite_the_first(run, count):
    for seed, system in enumerate(("crm", "shop")):
        (run.directory / system).mkdir()
        run.write(f"{system}/export.csv", customers(seed, count))
    run(f"resolve crm/export.csv {INTO}")
    first = run("entity export 1 --state s").stdout
    assert "--source NAME" in run(f"resolve shop/export.csv {INTO}", status=1).stderr
    assert run("entity export 1 --state s").stdout == first
    run(f"resolve shop/export.csv --source shop {INTO}")
    assert len(keys(run)) == 2 * count
    assert f"updated {count} " in run(f"resolve shop/export.csv --replace {INTO}").stderr
    both = "resolve crm/export.csv shop/export.csv --state t --out out.csv --source a --source b"
    run(both)
    assert [row["source"] for row in run.rows("out.csv")] == ["a"] * count + ["b"] * count
    assert "2 files have 3 sources" in run(f"{both} --source c", status=1).stderr


@pytest.mark.parametrize("form", [pd.DataFrame, list])
def test_nor_does_a_second_table_in_the_library(deduplicator, form):
    deduplicator.add(form(customers(0)))
    with pytest.raises(StreamErError, match="unrelated"):
        deduplicator.add(form(customers(1)))
    assert deduplicator.add(form(customers(1)), replace=True).updated == 70


EDITS = {
    "a new column": lambda row, other: {**row, "exported": f"2026-01-05 10:{other['id']}"},
    "capitals": lambda row, other: {name: value.upper() for name, value in row.items()},
    "new headers": lambda row, other: {n if n == "id" else f"x{n}": v for n, v in row.items()},
    "a letter off each value": lambda row, other: (
        {n: v[:-1] for n, v in row.items()} | {"id": row["id"]}
    ),
    "half of the values": lambda row, other: other | dict(list(row.items())[: len(row) // 2 + 1]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_export_in_which_every_row_has_changed_is_an_update(run, edit):
    run.write("export.csv", customers(0))
    run(f"resolve export.csv {INTO}")
    run.write("export.csv", list(map(EDITS[edit], customers(0), customers(1))))
    assert "Added 0 records, updated 70 " in run(f"resolve export.csv {INTO}").stderr


def test_a_file_with_no_ids_may_gain_rows_and_be_reordered(run):
    *rows, appended, inserted = customers(0, 12, None)
    rows.append(rows[0])
    run.write("list.csv", rows)
    run(f"resolve list.csv {INTO}")
    for change, added in [
        (lambda: rows.append(appended), 1),
        (lambda: rows.insert(2, inserted), 1),
        (lambda: random.Random(0).shuffle(rows), 0),
        (lambda: rows.insert(0, appended), 1),
    ]:
        before = keys(run)
        change()
        run.write("list.csv", rows)
        assert f"Added {added} records, updated 0" in run(f"resolve list.csv {INTO}").stderr
        assert len(keys(run)) == len(rows)
        assert before.items() <= keys(run).items()


def test_records_with_the_made_ids_of_the_first_release_are_recognised(run):
    *rows, extra = customers(0, 6, None)
    rows.append(rows[0])
    with Deduplicator("s") as store:
        store.add(Record(RecordKey("list", f"3fa9c01b77de-{n}"), r) for n, r in enumerate(rows, 1))
    before = keys(run)
    run.write("list.csv", [extra, *reversed(rows)])
    assert "Added 1 records, updated 0 and found 6" in run(f"resolve list.csv {INTO}").stderr
    assert before.items() <= keys(run).items()


@pytest.mark.parametrize("column", ["customer_id", "CustomerID", "Account No", "uuid"])
def test_a_column_like_an_id_gets_a_hint_that_is_safe_to_follow(run, column):
    rows = customers(0, 8, column)
    run.write("list.csv", rows)
    assert f"If {column!r} holds the ids" in run(f"resolve list.csv {INTO}").stderr
    entities = list(keys(run).values())
    run(f"resolve list.csv {INTO} --id-column '{column}'")
    assert keys(run) == {("list", row[column]): e for row, e in zip(rows, entities, strict=True)}
    assert "stored twice" in run(f"resolve list.csv {INTO}", status=1).stderr


def test_a_column_whose_values_repeat_gets_no_hint(run):
    run.write("list.csv", [{**row, "branch_id": "7"} for row in customers(0, 8, None)])
    assert "branch_id" not in run(f"resolve list.csv {INTO}").stderr


def leads(id_column="id"):
    rows = customers(0, 9, id_column)
    return [{**row, "source": ("web", "fair", "advert")[n // 4]} for n, row in enumerate(rows)]


@pytest.mark.parametrize("id_column", ["id", None])
def test_a_record_whose_source_column_changes_is_not_stored_twice(run, id_column):
    rows = leads(id_column)
    run.write("leads.csv", rows)
    run(f"resolve leads.csv {INTO}")
    ids = [record_id for _, record_id in keys(run)]
    run(f"judge web {ids[0]} web {ids[1]} match --state s --by ines")
    run(f"judge web {ids[0]} fair {ids[4]} distinct --state s")
    before = {key[1]: entity for key, entity in keys(run).items()}
    rows[0]["source"], rows[1]["source"], rows[8]["source"] = "fair", "referral", "web"
    run.write("leads.csv", rows)
    assert "Added 0 records, updated 3" in run(f"resolve leads.csv {INTO}").stderr
    assert keys(run) == {(row["source"], i): before[i] for row, i in zip(rows, ids, strict=True)}
    with Deduplicator("s") as store:
        assert [(j.left.source, j.right.source, j.label, j.by) for j in store.judgements()][0] == (
            ("fair", "referral", "match", "ines")
        )
        assert len(store.judgements()) == 2


@pytest.mark.parametrize(("answer", "count"), [("--replace", 9), ("--keep-both", 10)])
def test_a_changed_row_alone_could_be_either(run, answer, count):
    run.write("leads.csv", leads())
    run(f"resolve leads.csv {INTO}")
    run.write("leads.csv", [leads()[0] | {"source": "fair"}])
    assert answer in run(f"resolve leads.csv {INTO}", status=1).stderr
    run(f"resolve leads.csv {INTO} {answer}")
    assert len(keys(run)) == count


def test_real_sources_may_share_ids_and_people(run):
    rows = customers(0, 6)
    for count, sources in enumerate((["crm"], ["shop"], ["crm", "shop", "billing"]), 1):
        run.write("all.csv", [{**row, "source": source} for source in sources for row in rows])
        run(f"resolve all.csv {INTO}")
        assert len(keys(run)) == 6 * count


def test_a_named_source_leaves_the_column_as_a_value(run):
    run.write("leads.csv", leads())
    run(f"resolve leads.csv --source crm {INTO}")
    [record] = json.loads(run("entity crm 1 --state s").stdout)["records"]
    assert record["values"]["source"] == "web"
