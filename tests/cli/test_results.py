"""The tables that `resolve` and `export` write."""

import json
import math
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from stream_er import Deduplicator
from stream_er.cli import main
from stream_er.queries import results
from stream_er.records.files import read_rows
from stream_er.synthetic import people

INTO = "--state s --out out.csv"
OURS = ["source", "id", "entity_id", "entity_size", "confidence"]


def test_values_come_back_in_the_order_of_this_input(run):
    rows = [row | {"empty": ""} for row in run.rows("people.csv")]
    run(f"resolve people.csv {INTO}")
    run.write("people.csv", [rows[3], rows[1] | {"dob": "replaced"}, rows[2], rows[1]])
    run(f"resolve people.csv {INTO} --with-values")
    written = run.rows("out.csv")
    assert list(written[0]) == OURS + list(rows[0])[1:]
    rows[3]["first_name"] = "'=cmd|Wen"
    assert [{name: row[name] for name in rows[0]} for row in written] == rows[::-1]
    assert [row["entity_size"] for row in written] == ["1", "1", "2", "2"]


def test_export_keeps_the_order_of_rows_and_of_columns_with_blanks(run):
    rows = [{"id": "9", "a": "", "b": "x", "c": ""}, {"id": "1", "a": "p", "b": "q", "c": "r"}]
    run.write("t.csv", rows)
    run(f"resolve t.csv {INTO}")
    run(f"export {INTO} --with-values")
    assert list(run.rows("out.csv")[0]) == [*OURS, "a", "b", "c"]
    assert [{name: row[name] for name in rows[0]} for row in run.rows("out.csv")] == rows


def test_a_column_of_the_users_is_never_lost_to_one_of_ours(run):
    row = {"ref": 5, "id": "x", "source": "web", "confidence": "high", "home": {"city": "York"}}
    (run.directory / "t.jsonl").write_text(json.dumps(row))
    run("resolve t.jsonl --id-column ref --source crm --with-values --out out.csv")
    assert (run.directory / "out.csv").read_text().splitlines() == [
        ",".join([*OURS, "ref", "id_2", "source_2", "confidence_2", "home.city"]),
        "crm,5,e1,1,1,5,x,web,high,York",
    ]


def test_types_pass_from_parquet_to_parquet_and_to_excel(run):
    table = pa.table({"code": ["007", None], "n": [3, None], "day": [None, date(1980, 2, 11)]})
    pq.write_table(table, "t.parquet")
    for ending in "parquet", "xlsx":
        run(f"resolve t.parquet --with-values --out out.{ending}")
    assert pq.read_table("out.parquet").select(table.column_names) == table
    rows = openpyxl.load_workbook("out.xlsx").active.iter_rows(2, min_col=6, values_only=True)
    assert list(rows) == [("007", 3, None), (None, None, datetime(1980, 2, 11))]


def test_standard_input_with_no_store_leaves_nothing_behind(run, monkeypatch):
    (scratch := run.directory / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    text = (run.directory / "people.csv").read_text()
    said = CliRunner().invoke(main, ["resolve", "-", "--with-values", "--out", "-"], input=text)
    assert said.stdout.splitlines()[1].startswith("stdin,1,e1,2,")
    assert {path.name for path in run.directory.rglob("*")} == {"people.csv", "scratch"}


def test_a_file_that_changes_during_the_run_is_not_given_the_wrong_entities(run, monkeypatch):
    add_files = Deduplicator.add_files

    def then_edited(*arguments, **options):
        added = add_files(*arguments, **options)
        run.write("people.csv", run.rows("people.csv")[::-1])
        return added

    monkeypatch.setattr(Deduplicator, "add_files", then_edited)
    assert "has changed" in run(f"resolve people.csv {INTO} --with-values", status=1).stderr
    assert not (run.directory / "out.csv").exists()


def test_confidence_follows_the_pairs_and_the_judgements(deduplicator):
    deduplicator.pin()
    deduplicator.add(record for record, _ in people(300, 5))
    view = deduplicator.matched()
    found = results.confidences(view)
    for row in view.live_rows():
        members, scores = set(view.members(row)), {True: [], False: []}
        for pair in view.pairs_of(view.live_rows()[row : row + 1]):
            scores[{pair["earlier"], pair["later"]} <= members].append(
                1 / (1 + math.exp(-pair["score"] / 100))
            )
        expected = max(scores[True]) if len(members) > 1 else 1 - max(scores[False], default=0)
        assert found[row] == pytest.approx(expected, abs=1e-4)
    assert 0 < found.min() < 0.99
    a, b = next(m for row in view.live_rows() if len(m := view.members(row)) == 2)
    for label in "distinct", "match":
        deduplicator.judge(view.keys[a], view.keys[b], label)
        assert results.confidences(view)[[a, b]].tolist() == [1, 1]


def test_pairs_have_scores_reasons_and_both_sides(run):
    ines, ines_again, tobias, wen = run.rows("people.csv")
    ines_again["last_name"] = ines_again.pop("surname")
    run.write("crm.csv", [ines, tobias])
    run.write("shop.csv", [ines_again, {"id": "9", "first_name": "Wen"}])
    run(f"resolve crm.csv shop.csv --link-only {INTO}")
    run("judge crm 3 shop 9 match --state s")
    run.write("crm.csv", [ines | {"first_name": "INES"}, tobias])  # now later than its partner
    run(f"resolve crm.csv {INTO} --pairs")
    scored, judged = sorted(run.rows("out.csv"), key=lambda row: row["left_id"])
    assert list(scored.values())[:4] == ["crm", "1", "shop", "2"]
    explained = json.loads(run("explain crm 1 shop 2 --state s --json").stdout)
    assert float(scored["score"]) == explained["steps"][0]["score"]
    assert scored["reason"] == "same: first_name, dob, street, email; similar: surname"
    assert (scored["left.surname"], scored["right.last_name"]) == ("Farrow", "Farow")
    assert "right.surname" not in scored
    assert judged["reason"] == "judged a match; different: first_name"


def test_golden_columns_are_the_users_and_outlast_retraining(run):
    rows = [record.values for record, _ in people(400, 3)]
    rows = [row for row in rows if {"first_name", "surname", "dob"} <= row.keys()]
    crm = [{"Forename": r["first_name"], "Surname": r["surname"], "Born": r["dob"]} for r in rows]
    shop = [{"name": f"{r['first_name']} {r['surname']}", "dob": r["dob"]} for r in rows]
    run.write("crm.csv", crm[::2])
    run.write("shop.csv", shop[1::2])
    headers, fields = [], []
    for command in "resolve crm.csv shop.csv --pin-model --out out.csv", "train":
        run(f"{command} --state s")
        run(f"export {INTO} --golden")
        golden = run.rows("out.csv")
        headers.append(list(golden[0]))
        assert {row["Forename"] for row in golden} <= {"", *(row["Forename"] for row in crm)}
        with Deduplicator("s") as store:
            fields.append({(v.column, k) for e in store.entities() for k, v in e.golden.items()})
    assert headers == [["entity_id", "record_count", "Forename", "Surname", "Born", "name"]] * 2
    assert fields[0] == fields[1]
    assert ("name", "name") in fields[1]


def test_synonyms_share_a_golden_column_unless_a_record_fills_both(run):
    run.write(
        "a.csv",
        [{"id": 1, "Surname": "Quell-Hale", "Phone": "2025550101", "Phone 2": "2025550102"}],
    )
    run.write("b.csv", [{"id": 1, "last_name": "Quell"}, {"id": 2, "last_name": "Farrow"}])
    (run.directory / "rules.toml").write_text("golden.fields.surname = 'longest'")
    run(f"resolve a.csv b.csv {INTO}")
    run("judge a 1 b 1 match --state s")
    run("judge a 1 b 2 distinct --state s")
    run(f"export {INTO} --golden --settings rules.toml")
    assert [
        line.split(",")[1:] for line in (run.directory / "out.csv").read_text().splitlines()
    ] == [
        ["record_count", "Surname", "Phone", "Phone 2"],
        ["2", "Quell-Hale", "2025550101", "2025550102"],
        ["1", "Farrow", "", ""],
    ]


@pytest.mark.parametrize("form", ["--with-values", "--pairs", "--golden"])
@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_no_records_give_a_table_with_no_rows(run, form, ending):
    (run.directory / "t.csv").write_text("id,name\n")
    run(f"resolve t.csv {form} --out out.{ending}")
    assert not list(read_rows(run.directory / f"out.{ending}"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--out o.csv --pairs --golden", "only one of"),
        ("--out o.json", "not .json"),
        ("--out o.xlsx.gz", "only CSV"),
    ],
)
def test_what_cannot_be_written_is_refused_at_once(run, options, cause):
    assert cause in run(f"resolve people.csv {options}", status=2).stderr
