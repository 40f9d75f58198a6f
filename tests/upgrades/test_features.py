"""Stored models are right only while features and normalising stay as they were trained.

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
from stream_er.matching.candidates import Candidates
from stream_er.records import Record, RecordKey, Rules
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


def seeded(encoder):
    """fastText's own vectors differ between processors."""
    embedding, dice = encoder.embedding, np.random.RandomState(0)
    arrays = {
        name: (dice.randint(-8, 9, array.shape) / 64).astype(array.dtype)
        for name in ("vectors", "subword_vectors", "common_direction")
        for array in [getattr(embedding, name)]
    }
    return replace(encoder, embedding=replace(embedding, **arrays))


def measure():
    """Digests of what is exact. A feature is a weighted sum, which allows for rounding."""
    rows = [dict(zip(COLUMNS, a + b, strict=True)) for a, b in zip(ROWS, MORE, strict=True)]
    records = [record for entity in read_facts().entities.values() for record in entity]
    records += [Record(RecordKey("mixed", str(n)), row) for n, row in enumerate(rows)]
    texts = [value for record in records for value in record.values.values()]
    texts += [chr(code) * 2 for first, last in SCRIPTS for code in range(first, last)]
    kinds = (kind for kind in Kind if kind is not Kind.IGNORED)
    found = {kind.name: digest(normalise(texts, Field("column", kind))) for kind in kinds}
    found["nicknames"] = digest(sorted(nickname_pairs()))
    encoders = {"cold": Encoder.cold({}), "adapted": seeded(Encoder.adapt(records, {}))}
    for state, encoder in encoders.items():
        found[f"{state} words"] = digest(encoder.encode(records).words["hash"].tolist())
        candidates = Candidates(encoder, Model.starter().bands, Rules())
        candidates.add(records)
        ends = [(row, row - back) for row in range(3, len(records)) for back in (1, 2, 3)]
        vectors = candidates.compare(*np.array(ends).T.copy())
        for name in vectors.dtype.names:
            numbers = np.nan_to_num(vectors[name].astype(float), nan=-7).ravel()
            weights = np.random.RandomState(0).uniform(1, 2, len(numbers))
            found[f"{state} {name}"] = round(float(numbers @ weights), 3)
    return {"feature_version": model.FEATURE_VERSION} | found


def test_features_and_normalising_change_only_with_their_version():
    expected = {
        name: pytest.approx(value, rel=1e-6, abs=0.01) if isinstance(value, float) else value
        for name, value in json.loads(DIGESTS.read_text()).items()
    }
    assert measure() == expected, __doc__


if __name__ == "__main__":
    DIGESTS.write_text(json.dumps(measure(), indent=1) + "\n")
