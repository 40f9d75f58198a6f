import random
import re

import pytest

from stream_er.values import Field, Kind, nickname_pairs, normalise

WORD = r"[a-z0-9]+(?:(?<=\d)\.\d[a-z0-9]*)*"
FOLDED = re.compile(f"(?:{WORD}(?: {WORD})*)?")
COMPARED = [kind for kind in Kind if kind is not Kind.IGNORED]


def one(value: str, kind: Kind) -> str:
    return normalise([value], Field("column", kind))[0]


@pytest.mark.parametrize(
    ("kind", "expected", "spellings"),
    [
        (Kind.TEXT, "obrien and sons ltd", ["O'Brien & Sons Limited", "O’BRIEN &amp; SONS, LTD."]),
        (Kind.TEXT, "carino 2.5 mm", ["Cari&#241;o™ 2.5 mm.", "ＣＡＲＩＮＯ\n2.5\u00a0mm"]),
        (Kind.TEXT, "wang xiao ming", ["王小明", "王 小明"]),
        (Kind.TEXT, "saessaglo 12", ["새싹로 12", "새싹로12"]),
        (Kind.GIVEN_NAME, "zoya", ["Зоя", "ЗОЯ", "Dr. Zoya"]),
        (Kind.GIVEN_NAME, "sofias", ["Σοφίας", "ΣΟΦΊΑΣ"]),
        (Kind.GIVEN_NAME, "sir", ["Sir"]),
        (Kind.SURNAME, "mullerstrom", ["Müllerström", "Muellerstroem", "MULLERSTROM"]),
        (Kind.SURNAME, "sondergard", ["Søndergård", "Soendergaard", "Sondergard"]),
        (Kind.SURNAME, "weiss", ["Weiß", "WEISS"]),
        (Kind.SURNAME, "null", ["Null"]),
        (Kind.GIVEN_NAME, "nan", ["Nan", "Mrs Nan"]),
        (Kind.NAME, "hal lord jr", ["Mr Hal Lord, Jr.", "Prof. Dr. Hal Lord Junior PhD"]),
        (Kind.COORDINATE, "92370", ["-87.63", "-87,6301", "87.6298 W", "272.37"]),
        (Kind.ADDRESS, "12 w 3 st apt 4", ["12 West Third Street, Apt. 4", "12 W 3rd St Flat 4"]),
        (Kind.ADDRESS, "muhlen st 5", ["Mühlenstraße 5", "Muehlenstr.5", "Mühlen Strasse 5"]),
        (Kind.ADDRESS, "po box 7", ["P.O. Box 7", "Post Office Box 7", "POBox 7"]),
        (Kind.ORGANISATION, "quillet", ["Quillet Ltd", "Quillet Limited", "Quillet, L.L.C."]),
        (Kind.ORGANISATION, "quillet", ["The Quillet Co.", "Quillet GmbH & Co. KG", "OOO Quillet"]),
        (Kind.ORGANISATION, "enterprise tiling", ["Enterprise Tiling"]),
        (Kind.ORGANISATION, "ab tiling", ["A.B. Tiling", "AB Tiling Pty Ltd"]),
        (Kind.ORGANISATION, "fox and fen intl", ["Fox&Fen International", "Fox and Fen Intl."]),
        (Kind.ORGANISATION, "limited", ["Limited"]),
        (Kind.DATE, "19790325", ["1979-03-25", "25 March 1979", "Sun, Mar 25th, 1979", "19790325"]),
        (Kind.DATE, "19790325", ["25/3/79", "03/25/1979", "25.03.1979", "25031979", "25MAR1979"]),
        (Kind.DATE, "19790325", ["1979-03-25T23:10:00+02:00", "3/25/1979 1:05 PM", "19790325.0"]),
        (Kind.DATE, "19790325", ["25. März 1979", "25 de marzo de 1979", "1979年3月25日", "28939"]),
        (Kind.DATE, "197903", ["March 1979", "1979-03", "3/1979", "1979-03-00"]),
        (Kind.DATE, "1979", ["1979", "1979.0", "(1979).", "'79"]),
        (Kind.DATE, "20450102", ["2 Jan 45"]),
        (Kind.BIRTH_DATE, "19450102", ["2 Jan 45"]),
        (Kind.BIRTH_DATE, "19961341", ["19961341", "1996-13-41"]),
        (Kind.PHONE, "2025550117", ["2025550117.0", "+1 (202) 555-0117", "1-202-555-0117"]),
        (Kind.PHONE, "2025550117", ["202/555-0117", "202.555.0117 ext. 12", "2025550117 x4411"]),
        (Kind.PHONE, "2079460958", ["020 7946 0958", "+44 (0)20 7946 0958", "0044 20 7946 0958"]),
        (Kind.PHONE, "2079460958", ["442079460958", "011 44 20 7946 0958"]),
        (Kind.PHONE, "2025550117 2025550118", ["202-555-0117, +1 202 555 0118"]),
        (Kind.EMAIL, "unapell exampleorg", ["Una.Pell@Example.org", "una_pell+shop@example.org "]),
        (Kind.EMAIL, "una exampleorg", ["Una Pell <una@example.org>", "mailto:una@example.org"]),
        (Kind.EMAIL, "a exampleorg b examplenet", ["a@example.org; b@example.net"]),
        (Kind.NUMBER, "1998", ["1998", "1998.0", "01998", "1,998", "1.998e3"]),
        (Kind.NUMBER, "1299.5", ["$1,299.50", "1.299,50 €", "1 299,5", "USD 1299.500"]),
        (Kind.NUMBER, "0.25", [".25", "0,25", "+0.250"]),
        (Kind.NUMBER, "-0.25", ["-.25", "-0,25", "0.250-", "($0.25)"]),
        (Kind.NUMBER, "about 3 kg", ["About 3 kg"]),
        (Kind.CODE, "sw1a1aa", ["SW1A 1AA", "sw1a-1aa"]),
        (Kind.CODE, "2134", ["02134", "2134", "2134.0", "2,134"]),
        (Kind.CODE, "a1 b2", ["A-1, B 2", "a1|n/a|b2"]),
        (Kind.IDENTIFIER, "18446744073709551615", ["18446744073709551615"]),
    ],
)
def test_spellings_agree(kind: Kind, expected: str, spellings: list[str]) -> None:
    assert normalise(spellings, Field("column", kind)) == [expected] * len(spellings)


@pytest.mark.parametrize("kind", COMPARED)
def test_general_fillers_are_no_evidence(kind: Kind) -> None:
    fillers = ["", " ", "-", "?", "N/A", "NULL", "NaN", "None", "Unknown", "unbekannt", "00000"]
    assert normalise(fillers, Field("column", kind)) == [""] * len(fillers)


@pytest.mark.parametrize(
    ("kind", "fillers"),
    [
        (Kind.BIRTH_DATE, ["1900-01-01", "1/1/1900", "9999-12-31 00:00:00", "0000-00-00"]),
        (Kind.PHONE, ["000-000-0000", "(999) 999-9999", "+1 123 456 7890", "0"]),
        (Kind.EMAIL, ["none@none.example", "noemail@example.org", "no-reply@example.org", "@"]),
        (Kind.NUMBER, ["0", "0.0", "$0.00"]),
        (Kind.IDENTIFIER, ["000-00-0000", "999-99-9999", "123456789"]),
        (Kind.ADDRESS, ["No fixed abode"]),
        (Kind.NAME, ["Mr Unknown", "UNKNOWN UNKNOWN"]),
    ],
)
def test_fillers_of_one_kind_are_no_evidence(kind: Kind, fillers: list[str]) -> None:
    assert normalise(fillers, Field("column", kind)) == [""] * len(fillers)


def test_the_field_settles_what_a_value_leaves_open() -> None:
    dates = ["03/04/1990", "03/25/1990"]
    assert normalise(dates, Field("d", Kind.DATE)) == ["19900304", "19900325"]
    assert normalise(dates, Field("d", Kind.DATE, day_first=True)) == ["19900403", "19900325"]
    numbers = ["1.299", "1,299"]
    assert normalise(numbers, Field("n", Kind.NUMBER)) == ["1.299", "1299"]
    assert normalise(numbers, Field("n", Kind.NUMBER, decimal_comma=True)) == ["1299", "1.299"]
    assert normalise(["20110-4321"], Field("postcode", Kind.CODE)) == ["20110"]
    assert normalise(["https://www.fen.example/"], Field("website", Kind.TEXT)) == ["fen example"]


@pytest.mark.parametrize("kind", list(Kind))
def test_any_text_gives_folded_words_whatever_its_neighbours(kind: Kind) -> None:
    pieces = [
        *"ae019 .,-+/@&;'\n\r\t\0:#<|é王Я٣½😀\u2028\ud800",
        *("&#10;", "&amp;", ".0", "00", "1990", "12", "555", "mr ", " ltd", "n/a", "may", "str"),
    ]
    draw = random.Random(int(kind))
    values = ["".join(draw.choices(pieces, k=draw.randrange(9))) for _ in range(4000)]
    results = normalise(values, Field("column", kind))
    assert results == [one(value, kind) for value in values]
    unsigned = [result.removeprefix("-" * (kind is Kind.NUMBER)) for result in results]
    assert [result for result in unsigned if not FOLDED.fullmatch(result)] == []
    assert normalise([], Field("column", kind)) == []


@pytest.mark.parametrize("kind", COMPARED)
def test_huge_values_are_handled(kind: Kind) -> None:
    patterns = ["1", "1.", "a ", " ", "ae", "&", "a@", "+", "1,", "\u0301\u0316"]
    results = normalise([p * (200_000 // len(p)) for p in patterns], Field("column", kind))
    assert len(results) == len(patterns)
    assert results[0].startswith("111") or kind is Kind.COORDINATE


def test_nicknames_are_spelled_as_names_are() -> None:
    pairs = set(nickname_pairs())
    assert ("margaret", "peggy") in pairs
    assert (one("Michael", Kind.GIVEN_NAME), "mike") in pairs


@pytest.mark.parametrize(
    ("kind", "expected", "spellings"),
    [
        (Kind.NUMBER, "-99.5", ["-99.50", "-$99.50", "$-99.5", "(99.50)", "99.50-", "\u221299.5"]),
        (Kind.NUMBER, "12", ["+12", "12,-", "12.00 EUR"]),
        (Kind.TEXT, "750 ml", ["75 cl", "0.75L", "750ml"]),
        (
            Kind.NAME,
            "orla may venn",
            ["VENN, ORLA MAY", "Venn, Mrs Orla May", "Orla May Venn, PhD"],
        ),
        (Kind.NAME, "hal venn jr", ["Venn, Hal Jr.", "Venn Jr, Hal", "Venn, Hal, Junior"]),
        (Kind.ORGANISATION, "quillet", ["Quillet Limited Liability Comp", "Quillet Limited Liab"]),
    ],
)
def test_signs_units_and_order_are_read(kind, expected, spellings):
    assert [one(spelling, kind) for spelling in spellings] == [expected] * len(spellings)
