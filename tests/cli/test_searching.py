import json

from stream_er import Deduplicator


def ids(result):
    return [found["record"]["key"]["id"] for found in json.loads(result.stdout)["found"]]


def test_words_are_searched_a_page_at_a_time_and_with_no_engine_once_indexed(run, monkeypatch):
    run("resolve people.csv --state s --out out.csv")
    first = run("search --state s INES farrow --limit 1")
    assert ids(first) == ["1"] and "1 of 2 records. --offset 1 shows more" in first.stderr
    assert ids(run(f"search --state s {run.entities()['3']}")) == ["3"]
    with monkeypatch.context() as patch:
        patch.delattr(Deduplicator, "__init__")
        assert run("search --state s INES farrow --limit 1").stdout == first.stdout
        [found] = json.loads(run("search --state s ines farrow --offset 1").stdout)["found"]
        assert found["entity_id"] == run.entities()["2"]
        assert ids(run("search --state s people:007")) == ["007"]
    run("delete people 1 --state s")
    assert ids(run("search --state s ines farrow")) == ["2"]


def test_words_are_searched_within_a_value_and_not_mixed_with_a_record(run):
    run("resolve people.csv --state s --out out.csv --within surname")
    assert ids(run("search --state s ines --within surname=farow")) == ["2"]
    assert "within one value of 'surname'" in run("search --state s ines", 1).stderr
    assert "COLUMN=VALUE" in run("search --state s ines surname=farow", 2).stderr
    assert "by words" in run("search --state s surname=farow --limit 1", 2).stderr
    assert "no store" in run("search --state missing ines", 1).stderr
