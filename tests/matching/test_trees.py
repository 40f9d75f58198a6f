import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from stream_er.matching.trees import Trees


@pytest.mark.parametrize("depth", [1, 5])
def test_trees_give_the_log_odds_of_scikit_learn(depth):
    dice = np.random.default_rng(0)
    inputs = dice.normal(size=(1001, 6)).astype(np.float32)
    labels = inputs[:, 0] * inputs[:, 1] + inputs[:, 2] + dice.normal(size=len(inputs)) > 0.5
    booster = HistGradientBoostingClassifier(max_depth=depth, max_iter=30).fit(inputs, labels)
    trees = Trees.from_sklearn(booster)
    thresholds = trees.thresholds[np.abs(trees.thresholds) < 100]
    on_thresholds = np.tile(thresholds[:, None], 6)
    for tried in (inputs, on_thresholds, np.nextafter(on_thresholds, np.float32(100))):
        assert trees.log_odds(tried) == pytest.approx(booster.decision_function(tried), abs=1e-4)
