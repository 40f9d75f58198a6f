"""Choosing the pairs whose answers would teach most."""

from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from stream_er.kernels import Array
from stream_er.training.answers import Posterior
from stream_er.training.dataset import pair_codes

_POOL = 20_000  # pairs weighed at a time
_SHARPNESS = 8  # at 0 questions would be random, and at infinity all alike
_PLAUSIBLE = 0.05
_CHECK_EVERY = 10


class Placement(NamedTuple):
    """Where pairs lie among the entities."""

    groups: Array  # equal for pairs between the same two entities, or within the same one
    sizes: Array  # of the entity that holds both records, or 0
    answers: Array  # how many of that entity's pairs have been judged

    @classmethod
    def of(cls, ours: Array, theirs: Array, judged: Array, entities: Array) -> Self:
        """From the entities of the pairs' two ends, and those of all records."""
        ids, sizes = np.unique(entities, return_counts=True)
        is_inside, places = ours == theirs, np.searchsorted(ids, ours)
        answers = np.bincount(places[judged], is_inside[judged], len(ids))
        return cls(pair_codes(ours, theirs), sizes[places] * is_inside, answers[places] * is_inside)


def choose_questions(
    posterior: Posterior, open_pairs: Array, placement: Placement, count: int, asked: int
) -> Array:
    """At most one of each group, where the posterior is unsure. `asked` have been answered so far.

    The posterior allows for what it has yet to learn of each field, so at first it doubts even
    pairs that score high. And every tenth question is a match drawn at random, so that a model
    that is confidently wrong is found out.

    A large entity has many pairs, and others would hold it together without any one. So its pairs
    are drawn less often, and less again with each answer about it.
    """
    random, (groups, sizes, answers) = np.random.default_rng(asked), placement
    pool = random.permutation(open_pairs)[:_POOL]
    chances = posterior.chances(pool)
    pool, chances = pool[chances > _PLAUSIBLE], chances[chances > _PLAUSIBLE]
    # The largest of these are a draw without replacement, in proportion to the weights.
    keys = _SHARPNESS * np.log(chances * (1 - chances) + 1e-300) + random.gumbel(size=len(pool))
    keys -= 2 * np.log(sizes[pool].clip(2) / 2) + answers[pool]
    doubted = iter(pool[np.argsort(-keys)].tolist())
    linked = iter(pool[(posterior.scores[pool] > 0) & (answers[pool] == 0)].tolist())
    chosen: dict[int, int] = {}
    while len(chosen) < count:
        is_check = (asked + len(chosen)) % _CHECK_EVERY == _CHECK_EVERY // 2 - 1
        offers = chain(linked, doubted) if is_check else doubted
        pair = next((pair for pair in offers if groups[pair] not in chosen), None)
        if pair is None:
            break
        chosen[groups[pair]] = pair
    return np.array(list(chosen.values()), np.int64)
