"""The product's own networks, refitted without a target's domain."""

from collections.abc import Sequence
from functools import cache

from benchmarks.accuracy import held_out
from benchmarks.paper.sets import PairSet
from stream_er.kernels import Array
from stream_er.matching.classifier import Classifier
from stream_er.matching.network import Network
from stream_er.training.starter import fit_starter


def starter_log_odds(target: PairSet, sets: Sequence[PairSet]) -> Array:
    """Sets are known to the library by their folders' names. The generated sources stay in."""
    without = held_out(target.labelled, [each.labelled for each in sets], "domain")
    classifier = Classifier.of(_networks_without(frozenset(without)), target.profile)
    return classifier.log_odds(target.compared)


@cache
def _networks_without(names: frozenset[str]) -> tuple[Network, ...]:
    return fit_starter(names).transfer
