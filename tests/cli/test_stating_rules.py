"""Rules as a user states them: on the command line, in the library and on frames."""

import json

import pandas
import pytest

from stream_er import Deduplicator, Rules, dedupe, link
from stream_er.errors import InputError
from stream_er.synthetic import people


def persons(count):
    found = {entity: record.values for record, entity in people(2 * count, 3, duplicates=0)}
    return [
        values
        | {"id": str(n), "national_id": f"QQ{100_000 + 481_516 * n % 899_981}C", "tenant": "north"}
        for n, values in enumerate(list(found.values())[:count])
    ]


PLANTED = {
    "--must-agree national_id": (lambda row: row | {"national_id": row["national_id"] + "7"}, 0),
    "--within tenant": (lambda row: row | {"tenant": "south"}, 0),
    "--same-if national_id": (
        lambda row: {"surname": "Okonkwo-Hale", "national_id": row["national_id"].lower()},
        30,
    ),
}


@pytest.mark.parametrize("count", [60, 300])  # with the starter, and with an adapted model
@pytest.mark.parametrize("rule", PLANTED)
def test_planted_pairs(run, rule, count):
    rows, (change, expected) = persons(count), PLANTED[rule]
    run.write("all.csv", rows + [change(row) | {"id": f"{row['id']}b"} for row in rows[:30]])

    def joined(options):
        run(f"resolve all.csv --state store --out out.csv {options}")
        entities = run.entities()
        return sum(entities[str(n)] == entities[f"{n}b"] for n in range(30))

    assert joined("") != expected
    assert joined(rule) == joined("") == expected
    option, column = rule.split()
    explained = run("explain all 0 all 0b --state store").output
    assert f"{option[2:].replace('-', '_')} {column}" in explained
    run("check --state store")
    assert joined(f'{option} ""') != expected


def test_a_clash_stays_apart_and_goes_to_review_until_it_is_judged(tmp_path):
    first, second = persons(2)
    rows = [first | {"plan": "gold"}, second | {"plan": "tin", "national_id": first["national_id"]}]
    rows.append(first | {"id": "2", "plan": "Gold"})
    with Deduplicator(tmp_path) as store:
        added = store.add(rows, rules=Rules(same_if="national_id", must_agree="plan"))
        reason = "same_if national_id links them, but must_agree plan keeps them apart"
        reviews = [event for event in added.events if hasattr(event, "left_values")]
        assert reviews[-1].reason == reason
        [question] = store.questions(5)
        assert question.reason == store.explain(("records", 0), ("records", 1)).summary == reason
        store.judge(question.left.key, question.right.key, "match")
        assert len(set(store.assignments().values())) == 1


def test_a_search_follows_the_rules(tmp_path):
    first, second = persons(2)
    with Deduplicator(tmp_path) as store:
        store.add([first, second], rules=Rules(same_if="national_id", must_agree="national_id"))
        [hit] = store.search(first | {"national_id": second["national_id"]})
        assert (hit.record.key.id, hit.score) == (second["id"], 1)


def test_a_tenant_meets_no_other_in_search_or_questions(tmp_path):
    rows = [r.values | {"id": r.key.id} for r, _ in people(150, 1, duplicates=0.5, noise=3)]
    rows = [row | {"id": t + row["id"], "tenant": t} for row in rows for t in ("test", "0")]
    with Deduplicator(tmp_path) as store:
        store.add(rows, rules=Rules(within="tenant"))
        questions = store.questions(40)
        assert questions
        assert all(q.left.values["tenant"] == q.right.values["tenant"] for q in questions)
        hits = store.search(rows[0] | {"tenant": " TEST"})
        assert {hit.record.values["tenant"] for hit in hits} == {"test"}
        assert store.search(rows[0] | {"tenant": None}) == []
        assert "tenant" not in store.view.schema.columns


@pytest.mark.parametrize("count", [20, 300])
def test_equal_values_of_the_columns_to_match_on_decide(count):
    frame = pandas.DataFrame(persons(count))
    frame["row_id"] = [f"{481516 + 7919 * (n // 2)}" for n in range(count)]
    for rules in Rules(match_on="Row ID"), Rules(match_on="row_id", threshold=0.999):
        entities = dedupe(frame, rules=rules)["entity_id"].tolist()
        assert entities[::2] == entities[1::2]


def test_an_ignored_column_has_no_say(tmp_path):
    first, second = persons(2)
    with Deduplicator(tmp_path) as store:
        store.add([first, second], rules=Rules(ignore={"national_id", "TENANT"}))
        [step] = store.explain(("records", 0), ("records", 1)).steps
        store.add([second | {"national_id": first["national_id"]}])
        assert store.explain(("records", 0), ("records", 1)).steps == [step]


def test_rules_follow_synonyms_and_mapped_columns():
    left = pandas.DataFrame({"dob": ["1980-02-21", "1975-06-30"], "card": ["00412", "n/a"]})
    right = pandas.DataFrame(
        {"Date of Birth": ["21/02/1980", "30 June 1975"], "Karte": [412, "N/A"]}
    )
    ours, theirs = link(
        left, right, rules=Rules(same_if="dob+card", read_as={"karte": "card"}, threshold=1 - 1e-9)
    )
    assert (ours["entity_id"] == theirs["entity_id"]).tolist() == [True, False]


@pytest.mark.parametrize(
    "option", ["--match-on", "--ignore", "--must-agree", "--same-if", "--within", "--drop"]
)
def test_an_unknown_column_is_an_error_that_names_the_nearest(run, option):
    result = run(f"resolve people.csv --state store --out out.csv {option} surnme", status=1)
    assert "'surnme'" in result.output and "the nearest is 'surname'" in result.output
    with Deduplicator("store") as store:
        assert len(store) == 0 and store.view.next_rules == Rules()


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (Rules(threshold=1.0), "threshold"),
        (Rules(same_if="email+"), "blank column"),
        (Rules(match_on="email", ignore="EMAIL"), "leaves it out"),
        (Rules(read_as={"email": "tenant", "tenant": "city"}), "both to and from"),
        (Rules(within="shard"), "no column"),
    ],
)
def test_rules_that_cannot_hold_are_refused(rules, message):
    with pytest.raises(InputError, match=message):
        dedupe(pandas.DataFrame(persons(3)), rules=rules)


def test_a_blank_column_is_known(run):
    run.write("blank.csv", [row | {"notes": ""} for row in persons(3)])
    run("resolve blank.csv --out out.csv --ignore notes")


def test_a_dropped_column_is_never_stored_and_a_kept_id_is_evidence(run):
    rows = [row | {"Secret": {"pin": f"hush-{n}"}} for n, row in enumerate(persons(2))]
    for name, row in zip(("crm", "shop"), rows, strict=True):
        (run.directory / f"{name}.jsonl").write_text(json.dumps(row | {"email": "io@example.net"}))
    options = "--id-column email --keep-id --same-if email --drop secret --with-values"
    run(f"resolve crm.jsonl shop.jsonl --state store --events events --out out.csv {options}")
    assert len({row["entity_id"] for row in run.rows("out.csv")}) == 1
    with Deduplicator("store") as store:
        [entity] = store.entities()
        assert "hush" not in str(entity) and "io@example.net" in entity.records[0].values.values()
    assert all("hush" not in (run.directory / name).read_text() for name in ("out.csv", "events"))


def stored_columns():
    with Deduplicator("store") as store:
        return [set(record.values) for record in store.view.records(store.view.live_rows())]


def test_the_store_remembers_what_to_drop_until_that_is_cleared(run):
    rows, command = persons(4), "resolve all.csv --state store --out out.csv --with-values"
    run.write("all.csv", rows[:2])
    run(f"{command} --drop national_id")
    run.write("all.csv", rows[:3])
    for options in ("--drop tenant", ""):
        run(f"{command} {options}")
        assert {"national_id", "tenant"}.isdisjoint(run.rows("out.csv")[0])
    with Deduplicator("store") as store:
        store.add(rows[3], source="all")
    assert [columns & {"national_id", "tenant"} for columns in stored_columns()] == [set()] * 4
    assert "which is dropped" in run(f"{command} --within tenant", status=1).output
    run(f"{command} --drop= --drop tenant")
    assert sum("national_id" in columns for columns in stored_columns()) == 3
    assert not any("tenant" in columns for columns in stored_columns())


def test_a_column_that_a_remembered_rule_needs_is_not_dropped(run):
    run.write("all.csv", persons(3))
    command = "resolve all.csv --state store --out out.csv"
    run(f"{command} --within tenant")
    assert "which is dropped" in run(f"{command} --drop tenant", status=1).output
    run(command)
    assert all("tenant" in columns for columns in stored_columns())


def test_dropping_a_column_of_a_table_with_no_ids_does_not_store_it_twice(run):
    rows = [{c: text for c, text in row.items() if c != "id"} for row in persons(3)]
    run.write("all.csv", rows + [rows[0] | {"national_id": other} for other in ("ZZ1", "")])
    for options in ("", "--drop national_id", ""):
        run(f"resolve all.csv --state store --out out.csv {options}")
    assert ["national_id" in columns for columns in stored_columns()] == [False] * 5


def test_the_expected_precision_follows_the_threshold(run):
    generated = people(300, 7, noise=2)
    run.write("all.csv", [{"id": n} | record.values for n, (record, _) in enumerate(generated)])

    def expected(threshold):
        said = run(f"resolve all.csv --state store --out out.csv --threshold {threshold}").output
        return float(said.partition("Expected precision: ")[2][:4])

    assert expected(0.02) < expected(0.8)
