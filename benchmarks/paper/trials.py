"""Training an estimator on some pairs, and scoring it on a target's held-out ones."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.paper.sets import PairSet, may_teach, paper_vectors
from stream_er.kernels import Array
from stream_er.transfer import UNLABELLED, Source, TransferEstimator, relatedness
from stream_er.transfer.separability import Relatedness

_SEEDS = 2
_LEAST_OF_A_CLASS = 2


class Trials:
    """Every trial in one feature space. Results are remembered, since experiments share many."""

    def __init__(self, sets: Sequence[PairSet], space: str, pretrained: Path | None) -> None:
        self.sets, self.space, self._pretrained = sets, space, pretrained
        self.pairings = [(s, t) for t in sets for s in sets if may_teach(s, t)]
        self.within_domain = [(s, t) for s, t in self.pairings if s.domain == t.domain]
        self.score, self._embedded = cache(self._score), cache(self._embed)

    def vectors(self, *sets: PairSet) -> list[Array]:
        if self.space == "scalars":
            return [each.scalars for each in sets]
        embedded = self._embedded(frozenset(each.domain for each in sets))
        return [embedded[each] for each in sets]

    def relatedness(self, source: PairSet, target: PairSet) -> Relatedness:
        theirs, ours = self.vectors(source, target)
        return relatedness(theirs, ours[~target.held_out])

    def _embed(self, domains: frozenset[str]) -> dict[PairSet, Array]:
        """As in the paper, word vectors are trained on whole domains' records."""
        pooled = [each for each in self.sets if each.domain in domains]
        return dict(zip(pooled, paper_vectors(pooled, self._pretrained), strict=True))

    def _score(
        self,
        kind: type[TransferEstimator],
        learner: str,
        sources: tuple[PairSet, ...],
        source_labels: int,
        target: PairSet,
        target_labels: int,
    ) -> Array:
        """Mean `quality` over the seeds. The sources share their budget of labels."""
        *theirs, ours = self.vectors(*sources, target)
        held, figures = target.held_out, []
        for seed in range(_SEEDS):
            given = []
            for source, vectors in zip(sources, theirs, strict=True):
                rows = _sample(source.labels, source_labels // len(sources), seed)
                given.append(Source(source.name, vectors[rows], source.labels[rows]))
            labels = np.full(np.count_nonzero(~held), UNLABELLED)
            if target_labels:
                rows = _sample(target.labels[~held], target_labels, seed)
                labels[rows] = target.labels[~held][rows]
            model = kind(given, learner, seed=seed).fit(ours[~held], labels)
            log_odds = model.decision_function(ours[held])
            figures.append(quality(target.labels[held], log_odds, model.correction_))
        return np.mean(figures, axis=0)


def quality(truth: Array, log_odds: Array, correction: float = 0.0) -> Array:
    """F1 at even odds; the same without our correction, as the paper has it; average precision."""
    corrected, uncorrected = (
        2 * truth[called].sum() / (truth.sum() + called.sum())
        for called in (log_odds > 0, log_odds > correction)
    )
    return np.array([corrected, uncorrected, average_precision_score(truth, log_odds)])


def _sample(labels: Array, count: int, seed: int) -> Array:
    """Random rows with the set's own share of matches."""
    random = np.random.default_rng(seed)
    matches = np.clip(round(count * labels.mean()), _LEAST_OF_A_CLASS, count - _LEAST_OF_A_CLASS)
    shares = ((1, matches), (0, count - matches))
    return np.concatenate([random.permutation(np.flatnonzero(labels == x))[:n] for x, n in shares])
