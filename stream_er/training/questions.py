"""Choosing the pairs whose answers would teach most."""

from itertools import chain

import numpy as np

from stream_er.kernels import Array
from stream_er.training.answers import Posterior

_POOL = 20_000  # pairs weighed at a time
_SHARPNESS = 8  # at 0 questions would be random, and at infinity all alike
_PLAUSIBLE = 0.05
_CHECK_EVERY = 10


def choose_questions(
    posterior: Posterior, open_pairs: Array, groups: Array, count: int, asked: int
) -> Array:
    """At most one of each group, where the posterior is unsure. `asked` have been answered so far.

    The posterior allows for what it has yet to learn of each field, so at first it doubts even
    pairs that score high. And every tenth question is a match drawn at random, so that a model
    that is confidently wrong is found out.
    """
    random = np.random.default_rng(asked)
    pool = random.permutation(open_pairs)[:_POOL]
    chances = posterior.chances(pool)
    pool, chances = pool[chances > _PLAUSIBLE], chances[chances > _PLAUSIBLE]
    # The largest of these are a draw without replacement, in proportion to the weights.
    keys = _SHARPNESS * np.log(chances * (1 - chances) + 1e-300) + random.gumbel(size=len(pool))
    doubted, linked = (
        iter(pool[np.argsort(-keys)].tolist()),
        iter(pool[posterior.scores[pool] > 0].tolist()),
    )
    chosen: dict[int, int] = {}
    while len(chosen) < count:
        is_check = (asked + len(chosen)) % _CHECK_EVERY == _CHECK_EVERY // 2 - 1
        offers = chain(linked, doubted) if is_check else doubted
        pair = next((pair for pair in offers if groups[pair] not in chosen), None)
        if pair is None:
            break
        chosen[groups[pair]] = pair
    return np.array(list(chosen.values()), np.int64)
