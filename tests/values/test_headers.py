import pytest

from stream_er.errors import SettingsError
from stream_er.values import KINDS_BY_NAME, Field, Kind, Schema, parse_kind


def field(column: str) -> Field:
    return Schema().field("crm", column)


@pytest.mark.parametrize(
    ("kind", "columns"),
    [
        (Kind.GIVEN_NAME, ["first_name", "forename", "givenName", "Prénom", "customer.name.first"]),
        (Kind.SURNAME, ["surname", "LAST NAME", "familyName", "Nachname", "apellidos", "Фамилия"]),
        (Kind.BIRTH_DATE, ["dob", "birth_date", "Date of Birth (dd/mm/yyyy)", "Geburtsdatum"]),
        (Kind.CODE, ["zip", "postcode", "PostalCode", "address.zip_code", "PLZ"]),
        (Kind.PHONE, ["tel", "phone", "Phone Number", "contact.phones", "phone2", "Teléfono"]),
        (Kind.EMAIL, ["email", "E-Mail", "emailAddress", "courriel"]),
        (Kind.ADDRESS, ["street", "address_line_1", "addr", "Straße", "home_address"]),
        (Kind.ORGANISATION, ["company", "CompanyName", "organization", "raison sociale"]),
        (Kind.COORDINATE, ["lat", "Latitude", "geo.lat"]),
        (Kind.IDENTIFIER, ["SSN", "social_security_number", "national_id"]),
        (Kind.CODE, ["account_no", "Account Number"]),
    ],
)
def test_synonyms_are_one_field(kind: Kind, columns: list[str]) -> None:
    assert {field(column) for column in columns} == {Field(field(columns[0]).name, kind)}


def test_distinct_things_keep_distinct_names() -> None:
    columns = [
        *("phone", "fax", "work_phone", "home_address", "work_address", "address_2"),
        *("contact_name", "company_name", "name", "birth_date", "date_of_death", "birth_place"),
    ]
    assert len({field(column).name for column in columns}) == len(columns)


@pytest.mark.parametrize(
    "column", ["loaded_at", "lastUpdated", "_ingest_ts", "row_uuid", "Unnamed: 0", "", "row_number"]
)
def test_bookkeeping_is_ignored(column: str) -> None:
    assert field(column).kind is Kind.IGNORED


@pytest.mark.parametrize("column", ["col1", "market_cap", "email_status", "load_capacity", "品名"])
def test_an_unclear_header_is_text(column: str) -> None:
    assert field(column).kind is Kind.TEXT


def test_kinds_are_parsed_by_name() -> None:
    assert [parse_kind(name) for name in KINDS_BY_NAME] == list(Kind)
    assert parse_kind("Birth date") is Kind.BIRTH_DATE
    with pytest.raises(SettingsError, match="'telephone'.*phone, email"):
        parse_kind("telephone")
