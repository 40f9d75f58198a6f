import numpy as np
import pytest

from stream_er.encoding import Encoder
from stream_er.matching.blocking import Bands
from stream_er.matching.candidates import Candidates
from stream_er.matching.comparison.features import as_matrix
from stream_er.records import Rules
from stream_er.synthetic import companies, people


@pytest.mark.parametrize("generate", [people, companies])
@pytest.mark.parametrize("is_adapted", [False, True])
def test_features_depend_neither_on_which_record_is_left_nor_on_other_pairs(generate, is_adapted):
    records = [record for record, _ in generate(400, 2)]
    encoder = Encoder.adapt(records, {}) if is_adapted else Encoder.cold({})
    candidates = Candidates(encoder, Bands.choose(), Rules())
    rows, partners = candidates.add(records)
    compared = candidates.compare(rows, partners)
    assert compared.pair_count > 100
    assert all(np.isfinite(as_matrix(part)).all() for part in (compared.records, compared.fields))
    mirrored = candidates.compare(partners[::-1].copy(), rows[::-1].copy())
    for ours, theirs in zip(compared, mirrored.take(np.arange(len(rows))[::-1]), strict=True):
        assert ours.tobytes() == theirs.tobytes()
