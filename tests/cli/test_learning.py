import re

import pytest

from stream_er.synthetic import people


@pytest.fixture
def answer(run):
    """Resolves generated people, and gives a function that labels a sheet of their pairs."""
    labelled = people(1500, 105, noise=2)
    run.write("people.csv", [{"id": f"={r.key.id}", **r.values} for r, _ in labelled])
    run("resolve people.csv --state s --out out.csv")
    truth = {f"'={record.key.id}": entity for record, entity in labelled}

    def fill_in(name):
        rows = run.rows(name)
        for row in rows:
            row["label"] = (
                "Match" if truth[row["left_id"]] == truth[row["right_id"]] else "distinct"
            )
        run.write(name, rows)
        return rows

    return fill_in


def test_reviews_go_out_and_come_back(run, answer):
    run("review export --state s --count 60 --out review.csv")
    rows = answer("review.csv")
    assert list(rows[0])[:5] == ["left_source", "left_id", "right_source", "right_id", "label"]
    assert "Applied 60 of 60" in run("review import review.csv --state s").stderr
    assert "on 60 unseen labels" in run("train --state s").stderr
    run("export --state s --out out.csv")
    entity = run.entities()
    for row in rows:
        assert (entity[row["left_id"]] == entity[row["right_id"]]) == (row["label"] == "Match")
    run("review export --state s --count 60 --out next.csv")
    asked = [
        {(r["left_id"], r["right_id"]) for r in sheet} for sheet in (rows, run.rows("next.csv"))
    ]
    assert not asked[0] & asked[1]

    run.write("review.csv", [{**rows[0], "label": "yes"}])
    assert "line 2: a label is" in run("review import review.csv --state s", status=1).stderr


def test_quality_is_estimated_from_a_sample(run, answer):
    run("quality sample --state s --count 150 --out sample.csv")
    assert "no sampled pair has a label" in run("quality estimate sample.csv", status=1).stderr
    rows = answer("sample.csv")
    figures = re.findall(r"(\S+)  \((\S+) to (\S+)\)", run("quality estimate sample.csv").stdout)
    assert len(figures) == 3
    for value, low, high in figures:
        assert 0.6 < float(low) <= float(value) <= float(high) <= 1
    run.write("sample.csv", rows[:1])
    assert "rows are missing" in run("quality estimate sample.csv", status=1).stderr


def test_models_are_listed_reported_and_rolled_back(run, answer):
    assert re.search(r"^1-\w+ +in use +1,500", run("model list --state s").stdout, re.MULTILINE)
    report = run("model report --state s").stdout
    assert "scenario (adequate, nothing)" in report
    assert "'dob' birth_date" in report
    assert report.split("related (MCC of 0.2 or less)\n")[1].startswith("generated-people")
    run("model export 1 --state s --out adapted.bundle")
    assert "Rolled back to model 0-" in run("model rollback --state s").stderr
    assert "by model 0-" in run("resolve people.csv --state s --out out.csv").stderr
    assert "no earlier model" in run("model rollback --state s", status=1).stderr
    (run.directory / "s.toml").write_text('[model]\nstarter = "adapted.bundle"\n')
    said = run("resolve people.csv --state t --out out.csv --settings s.toml --pin-model").stderr
    assert "by model 1-" in said


def test_the_demo_holds_its_own_when_it_adapts_and_improves_with_answers(run):
    shown = run("demo --records 2000 --state demo").stdout
    f1s = re.findall(r"^(?:starter|adapted|reviewed) .* (\S+)$", shown, re.MULTILINE)
    starter, adapted, reviewed = map(float, f1s)
    assert starter > 0.9 and adapted > starter - 0.01 and reviewed > max(starter, adapted) + 0.02
    assert "is not empty" in run("demo --state demo", status=1).stderr
