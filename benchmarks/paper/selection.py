"""Whether the distance between two sets says how well one teaches the other (Experiment 3)."""

from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from benchmarks.paper.experiments import ADEQUATE
from benchmarks.paper.trials import Trials
from stream_er.kernels import Array
from stream_er.transfer import NaiveTransfer


class Choice(NamedTuple):
    """One target's possible sources."""

    distances: Array
    related: Array
    f1: Array


def choices(trials: Trials) -> list[Choice]:
    found = []
    for target in trials.sets:
        rows = []
        for source in (source for source, taught in trials.pairings if taught is target):
            measured = trials.relatedness(source, target)
            f1, *_ = trials.score(NaiveTransfer, "logistic", (source,), ADEQUATE, target, 0)
            rows.append((measured.distance, measured.is_related, f1))
        if rows:
            found.append(Choice(*np.array(rows).T))
    return found


def summary(found: list[Choice]) -> dict[str, str]:
    nearest = np.array([each.f1[each.distances.argmin()] for each in found])
    best = np.array([each.f1.max() for each in found])
    # Where every source is as far as the next, the ranking says nothing.
    agreement = [
        spearmanr(-each.distances, each.f1).statistic if np.ptp(each.distances) else 0.0
        for each in found
    ]
    distances = np.concatenate([each.distances for each in found])
    related = np.concatenate([each.related for each in found])
    return {
        "Pairings called related": f"{related.sum():.0f} of {len(related)}",
        "Median distance": f"{np.median(distances):.2f}",
        "Targets whose nearest source is the best": f"{(nearest == best).sum()} of {len(found)}",
        "Rank correlation of nearness and F1": f"{np.mean(agreement):.2f}",
        "F1 from the average source": f"{np.mean([each.f1.mean() for each in found]):.3f}",
        "F1 from the nearest source": f"{nearest.mean():.3f}",
        "F1 from the best source": f"{best.mean():.3f}",
    }
