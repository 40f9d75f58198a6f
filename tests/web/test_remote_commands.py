"""The commands on a store, while `serve` holds it."""

import csv
import json
import shlex
from dataclasses import replace

import pytest
from click.testing import CliRunner

from stream_er import Deduplicator
from stream_er.cli import main
from stream_er.engine.log import Propose
from stream_er.matching import Model
from stream_er.storage import Store
from tests.web.harness import ADA, TOKEN, key, served, until

READS = [
    "export --out -",
    "export --golden --out -",
    "entity people 7",
    "entity e3",
    "search first_name=Daisel surname=Kesura dob=1983-07-07 phone=5938565651",
    "explain people 1 people 2",
    "review export --count 3 --out -",
    "quality sample --count 6 --out -",
    "model list",
]


@pytest.fixture
def run(state, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    # Within one process, RocksDB knows a store that is in use only under the same path.
    def run(line, place=f"--state {state}", status=0, token=TOKEN, **options):
        env = {"STREAM_ER_WEB__TOKEN": token, "http_proxy": "http://127.0.0.1:0"}
        arguments = shlex.split(f"{line} {place}")
        result = CliRunner(env=env).invoke(main, arguments, catch_exceptions=False, **options)
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    return run


def test_reads_give_what_they_give_on_a_free_store(state, run):
    expected = [run(line) for line in READS]
    assert min(map(len, expected)) > 20
    with served(state, {"pinned": True}, token=TOKEN) as api:
        assert [run(line) for line in READS] == expected
        assert run(READS[0], f"--url {api.url}/") == expected[0]
        until(lambda: not json.loads(run("search kesura"))["unindexed"])
        assert json.loads(run("search daisel kesura"))["found"][0]["entity_id"] == "e3"
        assert "has no record web:1" in run("entity web 1", status=1)
        for line in ("entity e3", "export --out -"):
            assert "needs its token" in run(line, status=1, token=None)
        for line, advice in ("train", "retrains by itself"), ("purge", "must be stopped"):
            assert advice in run(line, status=1)
        assert "--events cannot" in run("entity e3 --events log", status=2)
    assert "failed" in run("entity e3", f"--url {api.url}", status=1)
    assert "http://HOST:PORT" in run("entity e3", "--url file:///etc", status=1)
    assert "either --state or --url" in run("entity e3", "", status=2)


def test_changes_reach_the_service(state, run, tmp_path):
    candidate = replace(Model.starter(), number=1)
    with Deduplicator(state) as store:
        store.engine.apply([Propose(candidate.to_bytes())])
        store.unpin()  # which commits
    with served(state, {"pinned": True}) as api:
        api.add(ADA, "1", "2", "3")
        run("judge web 1 web 2 match")
        with (tmp_path / "answers.csv").open("w", newline="") as file:
            csv.writer(file).writerows(
                [
                    ["left_source", "left_id", "right_source", "right_id", "label"],
                    ["web", "2", "web", "3", "distinct"],
                    ["web", "1", "web", "3", "match"],
                ]
            )
        assert "Applied 1 of 2" in run("review import answers.csv", status=1)
        assert [api.entity(key(name))["size"] for name in "13"] == [2, 1]
        run("delete web 2")
        assert len(json.loads(run("entity web 1"))["records"]) == 2
        assert "learns from them by itself" in run("review ask --count 1 --by ines", input="n\n")

        def settled_model():
            models = api.get("/api/models")
            return models["in_use"] == models["next"] and models["in_use"]

        run("model approve")
        assert until(settled_model) == candidate.version
        run("model rollback")
        assert until(settled_model) == Model.starter().version and "pinned" in run("model list")
        run("model unpin")
        assert "pinned" not in run("model list")
    with Deduplicator(state) as store:
        assert [judgement.by for judgement in store.judgements()] == ["ines"]


def test_an_address_that_a_crash_left_behind_is_not_used(state, run):
    with served(state):
        note = (state / "stream-er.url").read_text()
    (state / "stream-er.url").write_text(note)
    with Store(state):
        assert "in use by another process" in run("entity e3", status=1)


def test_a_split_and_its_undo_reach_the_service(state, run):
    with served(state, {"pinned": True}) as api:
        api.add(ADA, "1", "2", "3")
        run("split web 1 web 2 --by kim --note sisters")
        [split] = api.entity(key("3"))["decisions"]
        assert (split["by"], split["why"]["note"]) == ("kim", "sisters")
        assert "alone in its entity" in run("split web 3", status=1)
        run(f"undo {split['number']}")
        assert api.entity(key("3"))["size"] == 3
