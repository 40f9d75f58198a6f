import pytest

from stream_er.entities.golden import GoldenValue, field_names, golden_record
from stream_er.records import Record, RecordKey
from stream_er.settings.sections import GoldenSettings
from stream_er.values import Field, Kind


def member(source, changed_at, **values):
    return Record(RecordKey(source, "1"), values), changed_at


def golden(members, kind=Kind.TEXT, **settings):
    def field_of(source, column):
        return Field(column, kind)

    names = field_names(
        [record for record, _ in members],
        field_of,
        lambda column: "name" if column == "nom" else column,
    )
    return golden_record(members, GoldenSettings(**settings), names)


MEMBERS = [
    member("a", 1, name="Bob"),
    member("b", 2, nom="Bob"),
    member("c", 9, name="Rob"),
    member("d", 3, name="Robert"),
    member("e", 0, name="Bobby"),
    member("f", 10, name="not available", city="not available"),
]


@pytest.mark.parametrize(
    ("rule", "value", "source", "column"),
    [
        ("most_frequent", "Bob", "b", "nom"),
        ("newest", "Rob", "c", "name"),
        ("longest", "Robert", "d", "name"),
        ("source_priority", "Bobby", "e", "name"),
    ],
)
def test_each_rule_pools_columns_and_passes_over_fillers(rule, value, source, column):
    assert golden(MEMBERS, default=rule, source_order=("f", "e")) == {
        "name": GoldenValue(value, RecordKey(source, "1"), column, rule)
    }


@pytest.mark.parametrize("name", ["name", "NOM"])
def test_a_rule_names_the_field_or_one_of_its_columns(name):
    assert golden(MEMBERS, fields={name: "longest"})["name"].value == "Robert"


def test_ties_go_to_the_trusted_source_then_the_newer_then_the_later():
    members = [member("a", 1, v="x"), member("b", 2, v="y"), member("c", 2, v="z")]
    assert golden(members, source_order=("a",))["v"].value == "x"
    assert golden(members[1::-1])["v"].value == "y"
    assert golden(members)["v"].value == "z"


def test_a_record_votes_once():
    members = [member("a", 1, name="Bob", nom="Bob"), member("b", 2, name="Rob")]
    assert golden(members)["name"].value == "Rob"


def test_a_quantity_of_zero_is_a_value_and_not_a_filler():
    assert list(golden([member("a", 1, stock="0", price="n/a")], Kind.NUMBER)) == ["stock"]
