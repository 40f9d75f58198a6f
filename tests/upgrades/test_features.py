"""Stored models are right only while normalising, features and the profile stay as they were.

If this fails, something changed them, perhaps in a dependency. Undo that, or raise
`FEATURE_VERSION` (once between releases). Then renew the digests:

    python -m tests.upgrades.test_features
"""

import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest

from stream_er.encoding import Encoder
from stream_er.matching import Model, model
from stream_er.matching.blocking import Bands
from stream_er.matching.candidates import Candidates
from stream_er.matching.profile import FIELD_MEASURES, TABLE_MEASURES
from stream_er.records import Record, RecordKey, Rules
from stream_er.training.profiling import survey
from stream_er.values import Field, Kind, nickname_pairs, normalise
from tests.upgrades.conftest import ARCHIVE, read_facts

DIGESTS = ARCHIVE.with_name("features.json")
# Only letters that Unicode has had for long, since each Python knows another edition of it.
SCRIPTS = [(0xC0, 0x17F), (0x3B1, 0x3C9), (0x410, 0x44F), (0x627, 0x63A), (0x3041, 0x3093)]
SCRIPTS += [(0x5D0, 0x5EA), (0x905, 0x939), (0x4E00, 0x4F00), (0xAC00, 0xAC80)]
ROWS = [
    ("Dr. José O'Neill Jr", "Acme Widgets, Inc.", "12b N. Main Street, Apt 4", "+44 20 7946 0958"),
    ("ONEILL, Jose", "ACME WIDGET CORPORATION", "12 North Main St #4", "020 7946 0958 ext. 2"),
    ("Bob Müller-Smith", "Müller GmbH & Co. KG", "Hauptstraße 7", "(202) 555-0143"),
    ("Robert Mueller", "Mueller S.A.R.L.", "7 Hauptstr.", "001 202 555 0143"),
]
MORE = [
    ("Ada.B+x@Example.org", "3 Feb 1980", "$1,299.50", "AB-0012/x", "51.5074", "2 x 500ml cola"),
    ("ada.b@example.org", "1980-03-02T10:00", "1.299,5 €", "ab 12 X", "51.51", "Cola 0.5 L, 2"),
    ("n/a", "02/03/80", "-", "000", "-0.1278", "Unknown"),
    ("bob@example.com", "19800302", "12k", "00123", "0", "<b>XPS-13</b> &amp; 16GB"),
]
COLUMNS = ("name", "company", "address", "phone", "email", "dob", "price", "sku", "lat", "title")


def digest(content):
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def total(array):
    """A weighted sum, which allows for rounding."""
    numbers = np.ravel(array).astype(float)
    return round(float(numbers @ np.random.RandomState(0).uniform(1, 2, len(numbers))), 3)


def seeded(encoder):
    """fastText's own vectors differ between processors."""
    embedding, dice = encoder.embedding, np.random.RandomState(0)
    arrays = {
        name: (dice.randint(-8, 9, array.shape) / 64).astype(array.dtype)
        for name in ("vectors", "subword_vectors", "common_direction")
        for array in [getattr(embedding, name)]
    }
    return replace(encoder, embedding=replace(embedding, **arrays))


def people():
    rows = [dict(zip(COLUMNS, a + b, strict=True)) for a, b in zip(ROWS, MORE, strict=True)]
    records = [record for entity in read_facts().entities.values() for record in entity]
    return records + [Record(RecordKey("mixed", str(n)), row) for n, row in enumerate(rows)]


def orders():
    """What people lack: codes, variants of one title, an idle column, and columns that differ."""
    dice, records = np.random.RandomState(0), []
    colours, goods = ("red", "green", "blue", "black"), ("lamp", "chair", "kettle", "drill", "rug")
    for n in range(400):
        item = n // 2
        values = {
            "title": f"{colours[item % 4]} {goods[item // 4 % 5]}",
            "notes": f"model xk{item // 2}z" if n % 3 else f"part q{item // 2}w",
            "email": f"buyer{item * 7919}@example.org",
            "serial": f"SN-{40_000 + item}",
            "ordered": f"20{dice.randint(10, 30)}-0{dice.randint(1, 10)}-{dice.randint(10, 29)}",
            ("seller", "remarks")[n % 5 == 0]: f"{colours[item % 3]} street market",
        }
        records.append(Record(RecordKey("ab"[n % 2], str(n)), values))
        if n % 40 == 0:
            variant = values | {"title": values["title"].replace("red", "blue")}
            records.append(Record(RecordKey("ab"[n % 80 == 0], f"{n}-variant"), variant))
    return records


def measure_table(records, rules):
    counted, bands = seeded(Encoder.adapt(records, {})), Bands.choose()
    encoded = counted.encode(records)
    adapted, profile, _ = survey(
        records, counted, encoded, bands, rules, 2 * len(records), Model.starter().preliminary
    )
    found = {"profile slots": digest(profile.slots.tolist())}
    totalled = {"column weights": adapted.columns.weights, "novelty": adapted.columns.novelty}
    totalled |= zip((f"field profile {n}" for n in FIELD_MEASURES), profile.fields.T, strict=True)
    totalled |= zip((f"table profile {n}" for n in TABLE_MEASURES), profile.table, strict=True)
    for state, encoder in {"cold": Encoder.cold({}), "adapted": adapted}.items():
        found[f"{state} words"] = digest(encoder.encode(records).words["hash"].tolist())
        candidates = Candidates(encoder, bands, Rules())
        candidates.add(records)
        ends = [(row, row - back) for row in range(3, len(records)) for back in (1, 2, 3)]
        compared = candidates.compare(*np.array(ends).T.copy())
        found[f"{state} slots"] = digest([compared.slots.tolist(), compared.starts.tolist()])
        for part, vectors in (("record", compared.records), ("field", compared.fields)):
            totalled |= {f"{state} {part} {name}": vectors[name] for name in vectors.dtype.names}
    return found | {name: total(array) for name, array in totalled.items()}


def measure():
    """Digests of what is exact, and totals of the features and the profile."""
    texts = [value for record in people() for value in record.values.values()]
    texts += [chr(code) * 2 for first, last in SCRIPTS for code in range(first, last)]
    kinds = (kind for kind in Kind if kind is not Kind.IGNORED)
    found = {kind.name: digest(normalise(texts, Field("column", kind))) for kind in kinds}
    found["nicknames"] = digest(sorted(nickname_pairs()))
    for table, rules in ((people, Rules()), (orders, Rules(True, frozenset("a")))):
        measured = measure_table(table(), rules)
        found |= {f"{table.__name__}: {name}": value for name, value in measured.items()}
    return {"feature_version": model.FEATURE_VERSION} | found


def test_the_tables_give_every_feature_and_measure_a_value():
    found = json.loads(DIGESTS.read_text())
    names = (name.removeprefix("people: ") for name in found if name.startswith("people: "))
    unused = [n for n in names if not (found[f"people: {n}"] or found[f"orders: {n}"])]
    assert [name for name in unused if not name.startswith("cold")] == []


def test_features_and_normalising_change_only_with_their_version():
    expected = {
        name: pytest.approx(value, rel=1e-6, abs=0.01) if isinstance(value, float) else value
        for name, value in json.loads(DIGESTS.read_text()).items()
    }
    assert measure() == expected, __doc__


if __name__ == "__main__":
    DIGESTS.write_text(json.dumps(measure(), indent=1) + "\n")
