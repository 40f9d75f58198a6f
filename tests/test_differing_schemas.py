"""Sources that name and split their columns differently match before any model has seen them."""

from collections import Counter

import pytest

from stream_er import Deduplicator
from stream_er.records import Record, RecordKey
from stream_er.settings import Settings
from stream_er.settings.sections import ModelSettings
from stream_er.synthetic import PERSON_COLUMNS, people

UNTRAINED = Settings(model=ModelSettings(pinned=True))
CRM = ("first_name", "surname", "dob", "street", "city", "postcode", "email", "phone")
# Each source's columns, and the generated ones that each holds.
SCHEMAS = {
    "crm": {column: [column] for column in CRM},
    "web": {
        "name": ["full_name"],
        "email_address": ["email"],
        "mobile": ["phone"],
        "zip": ["postcode"],
        "birthday": ["dob"],
    },
    "billing": {
        "customer": ["full_name"],
        "billing_address": ["street", "city", "postcode"],
        "tel": ["phone"],
        "contact_email": ["email"],
    },
}


def written_by(source, record):
    values = {
        column: ", ".join(filter(None, map(record.values.get, parts)))
        for column, parts in SCHEMAS[source].items()
    }
    return Record(RecordKey(source, record.key.id), {c: text for c, text in values.items() if text})


def pairs(groups):
    return sum(size * (size - 1) // 2 for size in Counter(groups).values())


def test_three_schemas_match_from_a_cold_start(tmp_path):
    generated, truth = zip(*people(1500, 3, columns=PERSON_COLUMNS), strict=True)
    records = list(map(written_by, [*SCHEMAS] * 500, generated))
    with Deduplicator(tmp_path, UNTRAINED) as store:
        store.add(records)
        assert store.model().encoder.is_cold
        ids = store.assignments()
    found = [ids[record.key] for record in records]
    right = pairs(zip(found, truth, strict=True))
    assert right / pairs(truth) > 0.75 and right / pairs(found) > 0.8


@pytest.mark.parametrize("settings", [UNTRAINED, Settings()], ids=["cold", "adapted"])
def test_a_whole_name_and_an_email_find_a_record_that_has_the_name_in_parts(tmp_path, settings):
    records = [record for record, _ in people(400, 5)]
    with Deduplicator(tmp_path, settings) as store:
        store.add(records)
        assert store.model().encoder.is_cold == settings.model.pinned
        scores = []
        for record in [r for r in records if r.values.keys() >= {*CRM}][:20]:
            name = "{first_name} {surname}".format_map(record.values)
            hits = store.search({"name": name, "email": record.values["email"]})
            scores += [hit.score for hit in hits if hit.record == record]
    assert sum(score > 0.7 for score in scores) >= 18


def test_a_new_whole_name_scores_as_its_parts_do(tmp_path):
    """Read as plain text, it would let a housemate pass for the stored person."""
    records = [record for record, _ in people(400, 5, noise=0)]
    with Deduplicator(tmp_path) as store:
        store.add(records)

        def scores(rows):
            asked = [Record(RecordKey("web", "1"), row) for row in rows]
            return store.view.score_records(asked, [records[0]] * len(rows))["score"].tolist()

        values = records[0].values
        home, surname = {"street": values["street"], "phone": values["phone"]}, values["surname"]
        for given in (values["first_name"], "Thaddeus"):
            spellings = [
                {"first_name": given, "surname": surname},
                {"name": f"Dr {given} {surname}"},
                {"Full name": f"{surname.upper()}, {given}"},
            ]
            assert len(set(scores([home | name for name in spellings]))) == 1
