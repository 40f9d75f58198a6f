import random
import uuid
from collections.abc import Iterable

import msgspec
import pytest

from stream_er.errors import SettingsError
from stream_er.records import Record, RecordKey
from stream_er.synthetic import PERSON_COLUMNS, companies, people
from stream_er.values import Kind, Schema, infer_schema, normalise
from stream_er.values.headers import topic_of

PEOPLE = people(1200, seed=1, columns=PERSON_COLUMNS)
ROWS = [record.values for record, _ in PEOPLE]


def records(rows: Iterable[dict[str, str]], source: str = "a") -> list[Record]:
    return [Record(RecordKey(source, str(number)), row) for number, row in enumerate(rows)]


def renamed(rows: Iterable[dict[str, str]], names: dict[str, str]) -> list[dict[str, str]]:
    return [{names[c]: value for c, value in row.items() if c in names} for row in rows]


def new_uuid(seed: object) -> str:
    return str(uuid.UUID(int=random.Random(str(seed)).getrandbits(128)))


def test_values_show_kinds_under_meaningless_headers() -> None:
    expected = {
        "first_name": Kind.GIVEN_NAME,
        "full_name": Kind.NAME,
        "dob": Kind.BIRTH_DATE,
        "street": Kind.ADDRESS,
        "city": Kind.TEXT,
        "postcode": Kind.CODE,
        "email": Kind.EMAIL,
        "phone": Kind.PHONE,
        "gender": Kind.TEXT,
        "national_id": Kind.IDENTIFIER,
    }
    names = {column: f"col{number}" for number, column in enumerate(expected)}
    schema = infer_schema(records(renamed(ROWS, names)), {})
    assert {column: schema.field("a", names[column]).kind for column in expected} == expected


@pytest.mark.parametrize(
    "beside, year, kind",
    [("surname", None, Kind.BIRTH_DATE), ("surname", "2021", Kind.DATE), ("city", None, Kind.DATE)],
)
def test_a_bare_date_is_a_birth_date_if_it_spans_the_lives_of_people(beside, year, kind) -> None:
    rows = [
        {beside: row[beside], "date": f"{year or 1930 + n % 70}-03-{n % 18 + 10}"}
        for n, row in enumerate(ROWS)
        if beside in row
    ]
    assert infer_schema(records(rows), {}).field("a", "date").kind is kind


def test_a_column_of_links_is_a_website_under_any_header() -> None:
    rows = [{"c1": f"https://shop{n}.example/branch/{n * 7}"} for n in range(50)]
    field = infer_schema(records(rows), {}).field("a", "c1")
    assert topic_of(field.name) == topic_of("website") != topic_of("c1")


def test_a_bare_name_is_read_by_its_values_and_neighbours() -> None:
    firms = [{"name": record.values["company"]} for record, _ in companies(300, seed=1)]
    assert infer_schema(records(firms), {}).field("a", "name").kind is Kind.ORGANISATION
    german = renamed(ROWS, {"first_name": "Vorname", "surname": "Name"})
    assert infer_schema(records(german), {}).field("a", "Name").name == "surname"
    authors = [{"name": f"{row.get('full_name')}; Ada Skerry; Rex Odom"} for row in ROWS]
    assert infer_schema(records(authors), {}).field("a", "name").kind is Kind.TEXT


def test_values_overrule_a_misleading_header() -> None:
    schema = infer_schema(records(renamed(ROWS, {"email": "address", "city": "mobile"})), {})
    assert schema.field("a", "address").kind is Kind.EMAIL
    assert schema.field("a", "mobile").kind is Kind.TEXT


@pytest.mark.parametrize("count", [0, 1, 2, 5])
def test_a_few_records_agree_with_their_headers(count: int) -> None:
    schema = infer_schema(records(ROWS[:count]), {})
    for column in PERSON_COLUMNS:
        assert schema.field("a", column).kind is Schema().field("a", column).kind


def test_columns_of_different_sources_are_aligned() -> None:
    columns = ("first_name", "surname", "dob", "street", "city", "email", "phone")
    names = {column: f"f{number}" for number, column in enumerate(columns)}
    left = records(renamed(ROWS[:600], {column: column for column in columns}))
    schema = infer_schema(left + records(renamed(ROWS[600:], names), "b"), {})
    for column in columns:
        assert schema.field("b", names[column]) == schema.field("a", column)


def test_phone_and_fax_are_not_aligned() -> None:
    left = records(renamed(ROWS, {"surname": "surname", "phone": "phone"}))
    right = records(renamed(ROWS, {"surname": "surname", "phone": "fax"}), "b")
    schema = infer_schema(left + right, {})
    assert schema.field("a", "phone").name != schema.field("b", "fax").name


def test_row_keys_and_times_are_ignored_but_entity_keys_are_not() -> None:
    rows = [
        record.values
        | {
            "c1": new_uuid(number),
            "c2": str(number % 600),
            "c3": f"2024-05-01T10:{number // 60:02}:{number % 60:02}Z",
            "c4": new_uuid(entity),
            "uuid": new_uuid(entity),
        }
        for number, (record, entity) in enumerate(PEOPLE)
    ]
    schema = infer_schema(records(rows[:600]) + records(rows[600:], "b"), {})
    kinds = [schema.field("a", column).kind for column in ("c1", "c2", "c3", "c4", "uuid")]
    assert kinds == [Kind.IGNORED] * 3 + [Kind.IDENTIFIER] * 2


def test_formats_are_inferred_for_each_source() -> None:
    american = records([{"dob": "03/25/1990", "price": "1,299.50"}], "us")
    european = records([{"dob": "25/03/1990", "price": "12,50"}], "eu")
    schema = infer_schema(american + european, {})
    for source, day, price in (("us", "19900304", "1.299"), ("eu", "19900403", "1299")):
        assert normalise(["03/04/1990"], schema.field(source, "dob")) == [day]
        assert normalise(["1.299"], schema.field(source, "price")) == [price]


def test_a_datasets_own_filler_is_learned_and_stored_as_a_hash() -> None:
    rows = [row | {"phone": "202-555-0199"} if n % 20 == 0 else row for n, row in enumerate(ROWS)]
    schema = infer_schema(records(rows), {})
    stored = msgspec.json.encode(schema)
    assert msgspec.json.decode(stored, type=Schema) == schema == infer_schema(records(rows), {})
    assert b"5550199" not in stored
    phones = normalise(["+1 202 555 0199", "202-555-0198"], schema.field("a", "phone"))
    assert phones == ["", "2025550198"]


@pytest.mark.parametrize("others", [0, 100, 1200])
def test_copies_of_one_record_keep_their_values(others: int) -> None:
    copy = {"name": "Gus Pennick", "email": "gus@example.org", "phone": "2025550144"}
    copies = [copy | {"x": new_uuid(number), "n": str(number)} for number in range(2000)]
    schema = infer_schema(records(copies + ROWS[:others]), {})
    assert all(normalise([value], schema.field("a", c))[0] for c, value in copy.items())


def test_settings_override_kinds_even_of_unseen_columns() -> None:
    kinds = {"Phone": "ignored", "city": "code", "badge": "identifier", "updated_at": "date"}
    schema = infer_schema(records(ROWS), kinds)
    found = [schema.field("b", column).kind for column in ("phone", "city", "BADGE", "updated_at")]
    assert found == [Kind.IGNORED, Kind.CODE, Kind.IDENTIFIER, Kind.DATE]
    with pytest.raises(SettingsError, match="colour"):
        infer_schema([], {"city": "colour"})


def test_overriding_a_column_leaves_the_others_alone() -> None:
    both = records(ROWS[:600]) + records(renamed(ROWS[600:], {"phone": "Telefon"}), "b")
    for sample in both, []:
        plain, changed = infer_schema(sample, {}), infer_schema(sample, {"phone": "code"})
        assert changed.field("a", "phone").kind is Kind.CODE
        assert changed.field("b", "Telefon").kind is Kind.PHONE
        assert changed.field("a", "phone").name != changed.field("b", "Telefon").name
        assert all(changed.columns[c] == f for c, f in plain.columns.items() if c != "phone")
    alike = infer_schema(both, {"phone": "code", "Telefon": "code"})
    assert alike.field("a", "phone") == alike.field("b", "Telefon")


def test_a_later_column_joins_its_synonym() -> None:
    schema = infer_schema(records([{"dob": "25/03/1990"}]), {})
    assert schema.field("b", "DateOfBirth") == schema.field("a", "dob")


@pytest.mark.parametrize(
    ("columns", "is_split"),
    [(["first_name", "surname"], True), (["surname"], False), (PERSON_COLUMNS, False)],
)
def test_a_later_name_is_split_only_where_names_are_all_in_parts(
    columns: list[str], is_split: bool
) -> None:
    schema = infer_schema(records(renamed(ROWS[:100], {name: name for name in columns})), {})
    assert schema.field("b", "customer_name").is_split_name == is_split
    assert not schema.field("b", "product_name").is_split_name


def test_odd_headers_are_read_by_their_values() -> None:
    given = [row["first_name"] for row in ROWS if "first_name" in row]
    dice = random.Random(0)
    rows = [
        {
            "fname": row["first_name"],
            "sname": dice.choice(given),
            "surname": row["surname"],
            "account_holder": f"{row['surname']}, {row['first_name']}".upper(),
            "y": str(dice.randint(1930, 2000)),
            "m": str(dice.randint(1, 12)),
            "d": str(dice.randint(1, 31)),
            "north": f"{dice.uniform(50, 55):.5f}",
        }
        for row in ROWS
        if {"first_name", "surname"} <= row.keys()
    ]
    kinds = {column: f.kind for column, f in infer_schema(records(rows), {}).columns.items()}
    assert kinds == {
        "fname": Kind.GIVEN_NAME,
        "sname": Kind.GIVEN_NAME,
        "surname": Kind.SURNAME,
        "account_holder": Kind.NAME,
        "y": Kind.BIRTH_DATE,
        "m": Kind.CODE,
        "d": Kind.CODE,
        "north": Kind.COORDINATE,
    }
