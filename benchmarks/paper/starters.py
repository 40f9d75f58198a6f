"""The product's own transferred trees, refitted without a target's domain."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from stream_er.matching.trees import Trees

from benchmarks.paper.sets import PairSet
from stream_er.kernels import Array
from stream_er.training.sources import read_library
from stream_er.training.starter import fit_starter


def starter_log_odds(target: PairSet, sets: Sequence[PairSet]) -> Array:
    """Before any self-training. Sets are known to the library by their folders' names."""
    trees = _trees_without(frozenset(s.name for s in sets if s.domain == target.domain))
    return trees.log_odds(np.ascontiguousarray(target.scalars, np.float32)).astype(np.float64)


@cache
def _trees_without(names: frozenset[str]) -> Trees:
    return fit_starter(without=names & read_library().keys()).transfer
