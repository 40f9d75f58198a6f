import numpy as np
import pytest

from stream_er.transfer import Source, TransferError, rank_sources, relatedness
from tests.transfer.pair_sets import draw, source

TARGET = draw(400, 0)[0]


def test_a_source_from_the_same_distribution_is_related_whatever_its_size():
    found = relatedness(draw(20_000, 1)[0], TARGET)
    assert found.is_related
    assert abs(found.distance) < 0.1


def test_a_shifted_source_is_told_apart_as_often_as_theory_says():
    # Unit normals whose means are 2 apart are told apart 84% of the time.
    found = relatedness(draw(400, 1, shift=1)[0], TARGET)
    assert not found.is_related
    assert found.distance == pytest.approx(2 * (0.841 - 0.5), abs=0.07)
    assert found == relatedness(draw(400, 1, shift=1)[0], TARGET)


def test_sources_are_ranked_nearest_first():
    shifts = {"far": 1.5, "same": 0, "near": 0.4}
    sources = [source(name, 400, 1, shift=shift) for name, shift in shifts.items()]
    assert [each.name for each, _ in rank_sources(sources, TARGET)] == ["same", "near", "far"]


def test_weights_undo_a_biased_sample():
    vectors = np.vstack([draw(500, 1)[0], draw(500, 2, shift=3)[0]])
    assert not relatedness(vectors, TARGET).is_related
    assert relatedness(vectors, TARGET, source_weights=np.repeat([1, 1e-3], 500)).is_related


def test_too_few_pairs_are_refused():
    with pytest.raises(TransferError, match="5 pairs from the source 'tiny'"):
        rank_sources([Source("tiny", TARGET[:2], np.array([0, 1]))], TARGET)
