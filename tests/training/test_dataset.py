"""Training scores pairs in bulk, and must get what the resolver gets one pair at a time."""

import numpy as np
import pytest

from stream_er.encoding import Encoder
from stream_er.entities.graph import SCORE_SCALE
from stream_er.entities.resolver import NO_PAIRS, Resolver, ties_of
from stream_er.matching.blocking import Bands
from stream_er.matching.matcher import scored_pairs
from stream_er.records import Record, RecordKey, Rules
from stream_er.training.dataset import Dataset

WEIGHTS = np.array([-0.2, 0.7, 1.5, 1.0, 0.4, 0.3])


@pytest.mark.parametrize("unique", ["", "a", "ab", "abc"])
def test_scores_are_those_of_the_resolvers_second_stage(crowd, unique):
    records = [Record(RecordKey("abc"[n % 3], str(n)), crowd.records[n].values) for n in range(600)]
    rules, rows = Rules(unique_sources=frozenset(unique)), np.arange(len(records))
    dataset = Dataset.of(records, Encoder.cold({}), Bands.choose(), rules, len(records))
    # In quarters, so that there are ties and nothing is lost to rounding.
    log_odds = np.random.default_rng(0).integers(-48, 24, len(dataset)) / 4
    resolver = Resolver(WEIGHTS)
    resolver.describe_rows(rows, ties_of([r.key for r in records]), dataset.unique_sources)
    scored = scored_pairs(dataset.rows, dataset.partners, log_odds)
    resolver.replace_scores(rows, scored, WEIGHTS, lambda rows, partners: NO_PAIRS)
    pairs = resolver.all_pairs()
    places = dataset.find(pairs["later"].astype(np.int64), pairs["earlier"].astype(np.int64))
    assert sorted(places) == list(range(len(dataset))) and len(dataset) > 300
    scores = dataset.scores(log_odds, WEIGHTS)
    assert scores[places] == pytest.approx(pairs["score"] / SCORE_SCALE, abs=0.6 / SCORE_SCALE)
    assert np.array_equal(scores, log_odds) == (not unique)
