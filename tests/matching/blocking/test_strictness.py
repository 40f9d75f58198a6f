"""A store that is large enough to be strict with weak candidates."""

import numpy as np
import pytest

from stream_er.encoding import Encoder
from stream_er.matching.blocking import Bands
from stream_er.matching.blocking.reach import reach_of
from stream_er.matching.candidates import Candidates
from stream_er.records import Record, RecordKey, Rules
from stream_er.synthetic import people

FLOODED = {"first_name": "Marisol", "surname": "Featherstone", "city": "Dunmere"}
FLOODED |= {"street": "4 Mill Lane", "postcode": "40213", "phone": "5550142877"}


@pytest.fixture(scope="module")
def crowd():
    generated = people(100_000, 11)
    records = [record for record, _ in generated]
    entities = np.unique([entity for _, entity in generated], return_inverse=True)[1]
    return records, entities, Encoder.adapt(records[:20_000], {})


def test_strictness_spares_most_comparisons_and_few_duplicates(crowd):
    records, entities, encoder = crowd
    counts, reached = [], []
    for reach in reach_of(is_lenient=True), reach_of():
        candidates = Candidates(encoder, Bands.choose(), Rules(), reach=reach)
        candidates.add(records, probe=False)
        rows, partners = candidates.probe(np.arange(5000))
        is_true = entities[rows] == entities[partners]
        counts.append((~is_true).sum())
        reached.append(len(set(rows[is_true])))
    assert counts[1] < 0.7 * counts[0]
    assert reached[1] > 0.99 * reached[0] > 0


def test_a_flood_still_finds_itself_though_its_buckets_give_few_votes():
    candidates = Candidates(Encoder.cold({}), Bands.choose(), Rules())
    candidates.add([Record(RecordKey("a", "1"), FLOODED)] * 100_000, probe=False)
    slip = Record(RecordKey("a", "2"), FLOODED | {"surname": "Featherston"})
    assert len(candidates.add([slip])[1])


def test_a_record_with_few_values_keeps_its_weak_candidates(crowd):
    records, _, encoder = crowd
    sparse = [Record(record.key, dict(list(record.values.items())[:3])) for record in records[:300]]
    found = []
    for reach in reach_of(is_lenient=True), reach_of():
        candidates = Candidates(encoder, Bands.choose(), Rules(), reach=reach)
        candidates.add(records, probe=False)
        found.append(np.array(candidates.probe(candidates.stage(sparse))))
    assert found[0].size and np.array_equal(*found)
