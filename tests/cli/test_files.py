import json
import signal
import subprocess
import sys

import pytest

from stream_er import Deduplicator, Rules, StreamErError
from stream_er.synthetic import people

RESOLVE = "resolve people.csv --state s --out out.csv"


def test_resolve_then_export(run):
    assert "4 records in 3 entities" in run(f"{RESOLVE} --events events.jsonl").stderr
    entity = run.entities()
    assert list(entity) == ["1", "2", "3", "007"]
    assert entity["1"] == entity["2"] != entity["3"]
    assert {row["source"] for row in run.rows("out.csv")} == {"people"}
    assert run("export --state s --out -").stdout == (run.directory / "out.csv").read_text()
    events = map(json.loads, (run.directory / "events.jsonl").read_text().splitlines())
    assert [event["left"]["id"] for event in events if event["event"] == "match"] == ["1"]
    assert "found 4 unchanged" in run(RESOLVE).stderr
    assert run.entities() == entity


def test_golden_records_are_safe_in_a_spreadsheet(run):
    run(RESOLVE)
    run("export --state s --golden --out golden.csv")
    rows = run.rows("golden.csv")
    assert [row["record_count"] for row in rows] == ["2", "1", "1"]
    assert "'=cmd|Wen" in rows[2].values()


def test_files_with_no_ids_never_overwrite_each_other(run):
    for name in ("Ines Farrow", "Tobias Quell"):
        run.write("list.csv", [{"name": name, "city": "Leeds"}])
        run("resolve list.csv --state s --out out.csv")
    assert len(set(run.entities().values())) == 2


def test_files_with_one_name_do_not_replace_each_others_records(run):
    (run.directory / "other").mkdir()
    run.write("other/people.csv", [{"id": "1", "first_name": "Someone", "surname": "Else"}])
    said = run("resolve people.csv other/people.csv --state s --out out.csv", status=1).stderr
    assert "both take the source 'people'" in said


def test_a_review_sheet_keeps_its_labels_and_its_leading_zeros(run):
    run(RESOLVE)
    saved = {"left_source": "people", "left_id": "3", "right_source": "people", "right_id": "7"}
    run.write("review.csv", [{**saved, "label": "distinct"}])
    export = "review export --state s --out review.csv"
    assert "holds labels that would be lost" in run(export, status=1).stderr
    run("review import review.csv --state s")
    assert "judged distinct" in run("explain people 3 people 007 --state s").stdout
    run(export)


@pytest.mark.parametrize("rules", [Rules(unique_sources="people"), Rules(link_only=1)])
def test_malformed_rules_are_refused_before_they_are_stored(run, rules):
    run(RESOLVE)
    with Deduplicator("s") as store, pytest.raises(StreamErError, match="malformed Rules"):
        store.add_files("people.csv", rules=rules)
    run("export --state s --out out.csv")


def test_repeated_ids_are_reported(run):
    run.write("twice.csv", [{"id": "1", "name": "first"}, {"id": "1", "name": "second"}])
    said = run("resolve twice.csv --state s --out out.csv").stderr
    assert "1 rows repeat an id (the first is twice:1)" in said
    assert json.loads(run("entity twice 1 --state s").stdout)["records"][0]["values"] == {
        "name": "second"
    }


def test_the_store_remembers_its_rules_until_they_are_changed(run):
    assert "needs records from two sources" in run(f"{RESOLVE} --link-only").stderr
    run(RESOLVE)
    assert len(set(run.entities().values())) == 4
    run(f"{RESOLVE} --no-link-only")
    assert len(set(run.entities().values())) == 3
    assert "'peeple' has no records" in run(f"{RESOLVE} --unique-sources peeple").stderr


def test_search_explain_judge_delete_and_purge(run):
    run(RESOLVE)
    found = run("search --state s first_name=Tobias surname=Quel dob=1955-09-30").stdout
    assert [hit["record"]["key"]["id"] for hit in json.loads(found)] == ["3"]
    assert run("explain people 1 people 2 --state s").stdout.startswith("Together")
    run("judge people 1 people 2 distinct --state s --by test")
    assert "judged distinct" in run("explain people 1 people 2 --state s").stdout
    run("judge people 1 people 2 undo --state s")
    assert "Deleted 1 records; 1 were not" in run("delete people 2 9 --state s").stderr
    run("purge --state s")
    run("export --state s --out out.csv")
    assert list(run.entities()) == ["1", "3", "007"]


def test_split_join_undo_and_history(run):
    def entities():
        run("export --state s --out out.csv")
        return run.entities()

    run(RESOLVE)
    before = entities()
    told = run("split people 1 --state s --by kim --note 'her sister'").stderr
    assert entities() == before | {"1": "e4"}
    run(f"join e4 {before['3']} --state s")
    assert "in one entity already" in run("join people 1 people 3 --state s", 1).stderr
    join, split = (i for i in json.loads(run("history e4 --json --state s").stdout) if i["why"])
    assert f"`stream-er undo {split['number']}`" in told
    assert "by 'kim', 'her sister'" in run("history people 2 --state s").stdout
    for item in join, split:
        run(f"undo {item['number']} --state s")
    assert entities() == before
    run("split people --state s", 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("resolve absent.csv --state s --out out.csv", "absent.csv: No such file"),
        ("resolve people.csv --state s --out absent/out.csv", "absent: No such file"),
        ("resolve people.csv --state s --out people.csv", "would overwrite the input"),
        (f"{RESOLVE} --events people.csv", "--events would overwrite the input"),
        ("export --state s --out out.csv", "there is no store in s"),
        (f"{RESOLVE} --settings typo.toml", "kinds"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_store(run, line, cause):
    (run.directory / "typo.toml").write_text("[model]\nknids = {}\n")
    [said] = run(line, status=1).stderr.splitlines()
    assert cause in said
    assert not (run.directory / "s").exists()


def test_a_locked_store_gets_one_line(run):
    with Deduplicator("s"):
        assert run(RESOLVE, status=1).stderr == "Error: the store s is in use by another process\n"


def test_a_bad_row_stores_nothing(run):
    run(RESOLVE)
    run.write("bad.csv", [{"id": "1", "name": "kept?"}, {"id": "", "name": "no id"}])
    assert "bad.csv, line 3" in run("resolve bad.csv --state s --out out.csv", status=1).stderr
    run("export --state s --out out.csv")
    assert len(run.entities()) == 4


KILLED_AT_COMMIT = """
import os, signal, sys
from stream_er import library
from stream_er.engine import ingesting
from stream_er.cli import main
from stream_er.storage import Store

ingesting.CHUNK = library.BATCH = 250
commit, left = Store.commit, [int(sys.argv.pop())]

def dying(store):
    commit(store)
    left[0] -= 1
    if not left[0]:
        os.kill(os.getpid(), signal.SIGKILL)

Store.commit = dying
main()
"""


@pytest.mark.parametrize("commits", [3, 5, 7], ids=["storing", "switched", "matching"])
def test_resolve_after_a_kill_gives_the_uninterrupted_result(run, commits):
    run.write("people.csv", [{"id": r.key.id, **r.values} for r, _ in people(700, 104)])
    run("resolve people.csv --state whole --out whole.csv")
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_AT_COMMIT, *RESOLVE.split(), str(commits)]
    )
    assert killed.returncode == -signal.SIGKILL
    run(RESOLVE)
    assert run.rows("out.csv") == run.rows("whole.csv")


def test_help_loads_no_heavy_library():
    script = "import sys, stream_er.cli; print({'numpy', 'numba', 'faust'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
