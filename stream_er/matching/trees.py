"""Boosted trees as plain arrays, with a compiled evaluator."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stream_er.kernels import Array, kernel


@dataclass(frozen=True)
class Trees:
    """Each tree is padded to one depth and stored level by level, so walking it never branches."""

    features: Array  # by tree and node
    thresholds: Array  # a larger value goes right
    leaves: Array

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros((0, 1), np.uint8), *(np.zeros((0, n), np.float32) for n in (1, 2)))

    @classmethod
    def from_sklearn(cls, booster: Any) -> Self:
        """Convert a fitted `HistGradientBoostingClassifier` that has a `max_depth`."""
        trees = [stage[0].nodes for stage in booster._predictors]
        inner = 2**booster.max_depth - 1
        features = np.zeros((len(trees), inner), np.uint8)
        thresholds = np.full((len(trees), inner), np.finfo(np.float32).max)
        leaves = np.zeros((len(trees), inner + 1), np.float32)
        for tree, nodes in enumerate(trees):
            pending = [(0, 0)]
            while pending:
                place, index = pending.pop()
                node = nodes[index]
                if place >= inner:
                    leaves[tree, place - inner] = node["value"]
                elif node["is_leaf"]:
                    pending.append((2 * place + 1, index))
                else:
                    features[tree, place] = node["feature_idx"]
                    thresholds[tree, place] = _at_most(node["num_threshold"])
                    pending += [(2 * place + 1, node["left"]), (2 * place + 2, node["right"])]
        leaves[0] += booster._baseline_prediction.item()
        return cls(features, thresholds, leaves)

    def log_odds(self, inputs: Array) -> Array:
        return _evaluate(inputs, self.features, self.thresholds, self.leaves)


def _at_most(threshold: np.float64) -> np.float32:
    """Round down, so that every 32-bit input falls on the same side as before."""
    rounded = np.float32(threshold)
    return rounded if rounded <= threshold else np.nextafter(rounded, np.float32(-np.inf))


_BLOCK = 64  # pairs walked together, so that their memory reads overlap


@kernel
def _evaluate(inputs: Array, features: Array, thresholds: Array, leaves: Array) -> Array:
    totals = np.zeros(len(inputs), np.float32)
    inner = features.shape[1]
    places = np.zeros(_BLOCK, np.uint32)
    for start in range(0, len(inputs), _BLOCK):
        block = inputs[start : start + _BLOCK]
        for tree in range(len(features)):
            places[: len(block)] = 0
            while places[0] < inner:
                for i in range(len(block)):
                    place = places[i]
                    right = block[i, features[tree, place]] > thresholds[tree, place]
                    places[i] = 2 * place + 1 + right
            for i in range(len(block)):
                totals[start + i] += leaves[tree, places[i] - inner]
    return totals
