"""`review ask`, `columns`, approval, and what `resolve` says of its result."""

import json
import os
import pty
import random
import re
import subprocess
import sys
import termios
import time
import tomllib
from collections import Counter

import msgspec
import pytest
from click.testing import CliRunner
from msgspec import structs

from stream_er import Deduplicator
from stream_er.cli import asking, main
from stream_er.queries import reviews
from stream_er.settings import Settings
from stream_er.synthetic import people
from stream_er.training import adapting


def ask(replies, *options):
    arguments = ["review", "ask", "--state", "s", *options]
    result = CliRunner().invoke(main, arguments, input=replies, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def answer_by(monkeypatch, is_same):
    """Stands in for the person, who sees each pair and then replies."""
    shown = []
    monkeypatch.setattr(asking, "_show", lambda store, question, number: shown.append(question))
    monkeypatch.setattr(
        asking, "_read_reply", lambda: "yes" if is_same(shown[-1].left, shown[-1].right) else "no"
    )


def contracts(count):
    """A row is a contract. Vendors recur, and so do the texts that describe the work."""
    dice = random.Random(1)

    def words(count):
        syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
        return " ".join("".join(dice.choices(syllables, k=3)) for _ in range(count))

    vendors, texts = ([words(length) for _ in range(count // 4)] for length in (2, 5))
    return [
        {"id": n, "Vendor Name": dice.choice(vendors), "Description": dice.choice(texts)}
        for n in range(count)
    ]


@pytest.fixture
def crowd(run):
    generated = people(300, 7, noise=2)
    run.write("crowd.csv", [{"id": n} | record.values for n, (record, _) in enumerate(generated)])
    run("resolve crowd.csv --state s --out out.csv")
    return [entity for _, entity in generated]


def test_replies_come_by_line_and_undo_brings_the_pair_back(crowd):
    said = ask("u\nwhat\ny\ns\nNo\nundo\nu\nn\n")
    assert "nothing to undo" in said and "none of these" in said
    pairs = [line.split() for line in said.splitlines() if line.lstrip().startswith("Pair")]
    assert [int(pair[1]) for pair in pairs] == [1, 2, 3, 4, 3, 2, 3]
    assert pairs[1] == pairs[5] and pairs[2] == pairs[4] and pairs[1][2:] != pairs[2][2:]
    assert "Stored 2 answers" in said and "90% interval" in said
    with Deduplicator("s") as store:
        assert [item.label for item in store.judgements()] == ["match", "distinct"]
        assert store.model().provenance.lessons.label_count == 2


def test_single_keys_answer_in_a_terminal_and_outlive_a_kill(crowd):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "stream_er", "review", "ask", "--state", "s"]
    env = {"TERM": "xterm"} | {k: v for k, v in os.environ.items() if k not in ("TERM", "NO_COLOR")}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        screen = b""
        try:
            for number, key in enumerate([b"y", b"n", b""], 1):
                while screen.count(b"[q]uit: ") < number:
                    screen += os.read(ours, 4096)
                while key and termios.tcgetattr(ours)[3] & termios.ICANON:
                    time.sleep(0.01)  # a key that comes before it listens is dropped
                os.write(ours, key)
        finally:
            process.kill()
            os.close(ours)
    assert b"\x1b[7;33m" in screen
    with Deduplicator("s") as store:
        assert [item.label for item in store.judgements()] == ["match", "distinct"]


def test_differences_are_marked_and_control_characters_stay_text(run):
    row = {"name": "Adelheid Quarrington", "email": "aq@example.org", "[b]note": "\x1b[2J[/b]"}
    run.write("two.csv", [row | {"id": 1}, row | {"id": 2, "name": "ADELHEID Quarrinqton"}])
    run("resolve two.csv --state s --out out.csv")
    said = ask("q\n")
    assert "Adelheid Quarrin[g]ton" in said and "ADELHEID Quarrin[q]ton" in said
    assert "[b]note" in said and "\\x1b[2J[/b]" in said and "\x1b" not in said


@pytest.mark.parametrize("size", [120, 600])
def test_answers_teach_which_column_decides(run, monkeypatch, size):
    rows, decisive = contracts(size), "Vendor Name"
    run.write("contracts.csv", rows)
    run("resolve contracts.csv --state s --out out.csv")
    answer_by(monkeypatch, lambda left, right: left.values[decisive] == right.values[decisive])
    said = ask("", "--count", "40")
    assert f"{decisive} decides; Description " in said
    run("export --state s --out out.csv")
    found = run.entities()
    parts = {(found[str(row["id"])], row[decisive]) for row in rows}
    assert len(parts) <= 1.05 * min(len(set(found.values())), len({row[decisive] for row in rows}))
    first, _ = json.loads(run("columns --state s --json").stdout)
    assert (first["column"], first["role"]) == (decisive, "names the entity")


@pytest.mark.parametrize("label", ["match", "distinct"])
@pytest.mark.parametrize("size", [60, 300])
def test_learning_starts_at_the_first_answer(tmp_path, size, label):
    with Deduplicator(tmp_path) as store:
        store.add(record for record, _ in people(size, 7, noise=2))

        def score():
            return int(store.view.score_records([asked.left], [asked.right])["score"][0])

        (asked,) = store.questions(1)
        before = score()
        store.judge(asked.left.key, asked.right.key, label)
        assert store.train().promoted
        assert score() > before if label == "match" else score() < before


def test_questions_go_on_after_the_sampled_records_are_deleted(tmp_path, monkeypatch):
    for name, size in {"_WHOLE_STORE": 0, "_RANDOM_RECORDS": 2, "_STORED_PAIRS": 4}.items():
        monkeypatch.setattr(reviews, name, size)
    with Deduplicator(tmp_path) as store:
        store.add(record for record, _ in people(100, 7, noise=2))
        while len(store) > 70:
            (asked,) = store.questions(1)
            store.delete(asked.left.key, asked.right.key)


def test_it_says_when_answers_stop_helping_and_a_surprise_takes_that_back(tmp_path):
    with Deduplicator(tmp_path) as store:
        store.add(contracts(400))
        asked = []
        while not store.has_learned_enough():
            asked += store.questions(1)
            left, right = asked[-1].left, asked[-1].right
            is_same = left.values["Vendor Name"] == right.values["Vendor Name"]
            store.judge(left.key, right.key, "match" if is_same else "distinct")
            assert len(asked) < 60
        assert len(asked) > 10
        left = asked[0].left
        strangers = (record for entity in store.entities() for record in entity.records)
        right = next(r for r in strangers if not r.values.items() & left.values.items())
        store.judge(left.key, right.key, "match")
        assert not store.has_learned_enough()


@pytest.mark.parametrize("is_unsure", [True, False])
def test_resolve_gives_the_precision_and_says_when_it_is_unsure(run, monkeypatch, is_unsure):
    def assess(*arguments, real=adapting.assess):
        return structs.replace(real(*arguments), precision=0.61, is_unsure=is_unsure)

    monkeypatch.setattr(adapting, "assess", assess)
    run.write("crowd.csv", [{"id": n} | r.values for n, (r, _) in enumerate(people(300, 7))])
    said = run("resolve crowd.csv --state 'my store' --out out.csv --report r.html").stderr
    assert "Expected precision: 0.61" in said
    assert ("stream-er review ask --state 'my store'" in said) == is_unsure
    largest = max(Counter(run.entities().values()).values())
    assert (f", with {largest} records:" in said) == is_unsure
    assert ("is unsure" in (run.directory / "r.html").read_text("utf-8")) == is_unsure


def test_the_columns_become_a_settings_file_to_edit(run):
    odd = 'a "b"\\ = [c] é'
    rows = [{"id": n, odd: n % 3} | r.values for n, (r, _) in enumerate(people(300, 7))]
    run.write("crowd.csv", rows)
    run("resolve crowd.csv --state s --out first.csv")
    shown = run("columns --state s --out s.toml").stdout
    assert re.search(r"^email +email +identifies it +\d+%", shown, re.MULTILINE)
    text = (run.directory / "s.toml").read_text("utf-8")
    assert set(tomllib.loads(text)["model"]["kinds"]) == {c for row in rows for c in row} - {"id"}
    hints = re.sub("(?m)^# ", "", text[text.index("# [rules]") :])
    assert msgspec.convert(tomllib.loads(hints), Settings).input.keep_id
    run("resolve crowd.csv --state s --settings s.toml --out again.csv")
    assert run.entities("again.csv") == run.entities("first.csv")

    (run.directory / "s.toml").write_text(text.replace('= "email"', '= "ignored"'), "utf-8")
    run("resolve crowd.csv --state s --settings s.toml --out again.csv")
    assert re.search(
        r"^email +ignored +is left out$", run("columns --state s").stdout, re.MULTILINE
    )
    assert "exists" in run("columns --state s --out s.toml", status=1).stderr


def test_a_model_is_previewed_rejected_and_approved(run, crowd, monkeypatch):
    monkeypatch.setenv("STREAM_ER_MODEL__NEEDS_APPROVAL", "true")
    answer_by(monkeypatch, lambda a, b: crowd[int(a.key.id)] == crowd[int(b.key.id)])
    assert "waits for approval" in ask("", "--count", "5")
    assert "waiting" in run("model list --state s").stdout
    assert "Kept model 1-" in run("model reject --state s").stderr
    assert "no model is waiting" in run("model preview --state s", status=1).stderr
    assert "model preview" in run("train --state s").stderr
    preview = run("model preview --state s").stdout
    assert "Approved model 2-" in run("model approve --state s").stderr
    run("export --state s --out out.csv")
    assert f"and {len(set(run.entities().values()))} after" in preview


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_store_with_next_to_nothing_has_columns_a_report_and_no_error(run, count):
    with Deduplicator("s") as store:
        store.add([{"id": str(n), "name": "Ines Farrow"} for n in range(count)])
    assert ("names the entity" in run("columns --state s").stdout) == bool(count)
    run("export --state s --out out.csv --report r.html")
    assert f"<strong>{count}</strong> records" in (run.directory / "r.html").read_text("utf-8")
    assert ("No pair is left" in ask("q\n")) == (count < 2)
    assert ".html" in run("export --state s --out out.csv --report out.csv", status=2).stderr
