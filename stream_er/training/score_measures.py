"""The part of a profile that a first scoring of the table gives.

How the best scores lie shows whether duplicates stand apart from look-alikes, and where. How each
field behaves among likely and among doubtful pairs shows which disagreements are usual. The scores
come from a fixed preliminary network, and nothing is fitted to them: the classifier has learned on
labelled tables what such measures are worth, including when the first scoring is wrong.
"""

from collections.abc import Callable

import numpy as np

from stream_er.kernels import Array
from stream_er.matching.profile import BEST_SCORE_BOUNDS
from stream_er.training.logistic import probability

_NO_SCORE = -10  # log-odds, for a record with no second candidate
_DOUBTFUL, _DOUBT_WIDTH = -3, 1.5
_PARTNER_BOUNDS = {"doubtful": -4, "likely": -1, "sure": 2}
_LEAD_RANGES = {"unlikely": (-7, -4), "doubtful": (-4, -1), "likely": (-1, np.inf)}
_MAX_LEAD = 6


def table_measures(
    rows: Array, log_odds: Array, rate: Callable[[int], Array]
) -> dict[str, Array | float]:
    """`rows` has each pair's probing record, and `rate` scales a count of those."""
    order = np.lexsort((-log_odds, rows))
    rows, ranked = np.append(rows[order], -1), np.append(log_odds[order], _NO_SCORE)
    firsts = np.flatnonzero(np.diff(rows[:-1], prepend=-1))
    best = ranked[firsts]
    leads = best - np.where(rows[firsts + 1] == rows[firsts], ranked[firsts + 1], _NO_SCORE)
    counts = np.histogram(best, [*BEST_SCORE_BOUNDS, np.inf])[0]
    measures: dict[str, Array | float] = {
        f"best_from_{bound}_rate": rate(count)
        for bound, count in zip(BEST_SCORE_BOUNDS, counts, strict=True)
    }
    for name, bound in _PARTNER_BOUNDS.items():
        partners = ((log_odds > bound).sum() + 1) / ((best > bound).sum() + 1)
        measures[f"{name}_partners"] = np.log(partners) / 2
    for name, (low, high) in _LEAD_RANGES.items():
        own = leads[(best > low) & (best <= high)].clip(max=_MAX_LEAD)
        measures[f"{name}_lead"] = own.sum() / (len(own) + 2) / 4
    return measures


def field_measures(
    lines: Array, log_odds: Array, mean: Callable[[Array, Array], Array]
) -> dict[str, Array]:
    """`log_odds` are by line, and `mean` averages amounts with weights, by field."""
    groups = {
        "likely": probability(log_odds + 1) ** 2,
        "doubtful": np.exp(-(((log_odds - _DOUBTFUL) / _DOUBT_WIDTH) ** 2)),
    }
    amounts = {
        "equal": lines["equal"],
        "similarity": lines["similarity"],
        "unlike": lines["similarity"] < 0.35,
        "substituted": lines["missing_less"] > 0,
        "numbers_differ": lines["numbers_differ"],
    }
    return {
        f"{group}_{name}": mean(amount, weights)
        for group, weights in groups.items()
        for name, amount in amounts.items()
    }
