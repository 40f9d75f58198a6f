"""Pairs that other tools get wrong, alone and among other people."""

from itertools import combinations

import pytest

from stream_er import Deduplicator
from stream_er.settings import Settings
from stream_er.synthetic import people

COLUMNS = ("first_name", "surname", "dob", "street", "city", "email", "phone")
# Rows with one letter are one person, and a row marked ? may go anywhere or nowhere.
CASES = {
    "twins": [
        ("a", "Livia|Stourmere|1996-03-08|31 Larch Close|Penwick||"),
        ("b", "Oren|Stourmere|1996-03-08|31 Larch Close|Penwick||"),
        ("a", "Livia|Stourmeer|1996-03-08|31 Larch Cl|Penwick||"),
    ],
    "spouses": [
        ("a", "Petra|Vantongeren||9 Glebe Row|Aldmoor||2025550161"),
        ("b", "Casimir|Vantongeren||9 Glebe Row|Aldmoor||2025550161"),
    ],
    "mother and daughter": [
        ("a", "Edith|Thackrow|1949-05-17|6 Forge Yard|Brindle||"),
        ("b", "Edith|Thackrow|1977-10-02|6 Forge Yard|Brindle||"),
        ("?", "Edith|Thackrow||6 Forge Yard|Brindle||"),
    ],
    "twins with a family email": [
        ("a", "Oskar|Lindqvarn|2012-04-02|5 Rook Lane|Tarn|lindqvarns@example.org|"),
        ("b", "Thea|Lindqvarn|2012-04-02|5 Rook Lane|Tarn|lindqvarns@example.org|"),
    ],
    "colleagues": [
        ("a", "Greta|Osterwald||2 Exchange Square|Wick|office@example.com|2025550140"),
        ("b", "Ravi|Menonkar||2 Exchange Square|Wick|office@example.com|2025550140"),
    ],
    "generations": [
        ("a", "Amos|Pellingham II||14 Rope Walk|Harle||"),
        ("b", "Amos|Pellingham III||14 Rope Walk|Harle||"),
    ],
    "bridge": [
        ("a", "Sonja|Wrexlade|1988-08-21|5 Abbey Street|Corle||2025550172"),
        ("?", "S|Wrexlade||||wrexlade@example.org|2025550172"),
        ("b", "Silas|Wrexlade|1951-01-13|77 Dock Road|Ferrin|wrexlade@example.org|"),
    ],
    "fillers": [
        ("a", "Noor|Ketter|9999-12-31|none|N/A|noemail@example.com|999-999-9999"),
        ("b", "Nils|Kaspar|9999-12-31|none|N/A|noemail@example.com|999-999-9999"),
    ],
    "nickname": [
        ("a", "William|Haverstoke|1964-04-19|18 Mint Lane|Osby||"),
        ("a", "Bill|Haverstoke|1964-04-19|18 Mint Ln|Osby||"),
    ],
    "formats": [
        ("a", "Ruta|Ozolmane|1991-11-23||||+44 20 7946 0958"),
        ("a", "RUTA|OZOLMANE|Nov 23, 1991||||020 7946 0958"),
    ],
    "scripts": [
        ("a", "Νίκος|Παπαδάκης|1970-06-04|Οδός Ερμού 12|Πάτρα||"),
        ("a", "ΝΙΚΟΣ|ΠΑΠΑΔΑΚΗΣ|1970-06-04|Ερμού 12|ΠΑΤΡΑ||"),
        ("b", "秀英|欧阳|1983-02-27|中山路88号|苏州||"),
        ("b", "秀英|欧阳|1983-02-27|中山路 88 号|苏州市||"),
        ("c", "建国|司马|1960-12-15|人民路3号|苏州||"),
    ],
    "swapped": [
        ("a", "Corwin|Applegarth|1975-07-07|2 Sheep Street|Yarde||"),
        ("a", "Applegarth|Corwin|1975-07-07|2 Sheep Street|Yarde||"),
    ],
}


@pytest.fixture(scope="module", params=[0, 1500], ids=["new store", "adapted"])
def entity_of(request, tmp_path_factory):
    rows = [
        {"id": f"{case}-{place}", **dict(zip(COLUMNS, row.split("|"), strict=True))}
        for case, members in CASES.items()
        for place, (_, row) in enumerate(members)
    ]
    crowd = [record for record, _ in people(request.param, 106)] if request.param else []
    with Deduplicator(tmp_path_factory.mktemp("cases"), Settings()) as store:
        store.add([*crowd, *rows])
        return {key.id: entity for key, entity in store.assignments().items()}


@pytest.mark.parametrize("case", CASES)
def test_case(entity_of, case):
    known = [
        (who, entity_of[f"{case}-{n}"]) for n, (who, _) in enumerate(CASES[case]) if who != "?"
    ]
    for (person, entity), (other_person, other_entity) in combinations(known, 2):
        assert (person == other_person) == (entity == other_entity)


def test_branches_of_a_chain_are_told_apart_by_their_coordinates(deduplicator):
    places = {"a": (51.5072, -0.1276), "a2": (51.5075, -0.1272), "b": (51.5472, -0.2076)}
    rows = [{"id": k, "name": "Kettle Cafe", "lat": y, "lon": x} for k, (y, x) in places.items()]
    deduplicator.add(rows)
    assert [record.key.id for record in deduplicator.entity(("records", "a")).records] == [
        "a",
        "a2",
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [{"name": f"Customer {n}", "email": f"customer{n}@example.com"} for n in range(12)],
        [{"title": f"Orbit Phone {n} {size}GB"} for n in (14, 15) for size in (128, 256)],
        [{"email": f"{name}.sharpe@example.org"} for name in ("mary", "hugo", "ian")],
        pytest.param(
            [{"email": f"{name}.sharpe@example.org"} for name in ("mary", "omar")],
            marks=pytest.mark.xfail(reason="two edits apart, and a new store knows no better"),
        ),
    ],
    ids=["numbered", "models", "one label", "near labels"],
)
def test_the_next_one_along_is_not_a_copy(deduplicator, rows):
    deduplicator.add(rows)
    assert len(set(deduplicator.assignments().values())) == len(rows)
