import numpy as np
import pytest

from stream_er.encoding import Encoder
from stream_er.matching.blocking import Bands
from stream_er.matching.candidates import Candidates
from stream_er.records import Rules
from stream_er.synthetic import companies, people


@pytest.mark.parametrize("generate", [people, companies])
@pytest.mark.parametrize("is_adapted", [False, True])
def test_a_vector_depends_neither_on_which_record_is_left_nor_on_other_pairs(generate, is_adapted):
    records = [record for record, _ in generate(400, 2)]
    encoder = Encoder.adapt(records, {}) if is_adapted else Encoder.cold({})
    candidates = Candidates(encoder, Bands.choose(), Rules())
    rows, partners = candidates.add(records)
    vectors = candidates.compare(rows, partners)
    assert len(vectors) > 100 and np.isfinite(vectors.view(np.float32)).all()
    mirrored = candidates.compare(partners[::-1].copy(), rows[::-1].copy())
    assert mirrored[::-1].tobytes() == vectors.tobytes()
