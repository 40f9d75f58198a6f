"""Adapting the classifier to a store with no labels.

The sources' ranking of pairs transfers well, and their threshold does not. So:

1. The threshold moves with the share of records that turn out to have a duplicate.
2. Fellegi-Sunter learns what each of the store's own fields is worth, and gets an equal say.
3. The entities that result label the pairs, and the head learns from those labels, in rounds.
   Entities know more than one pair does: they add what transitivity and rivals imply.
"""

from functools import cached_property

import numpy as np
from scipy.special import logit

from stream_er.entities.resolver import NO_ROWS
from stream_er.kernels import Array
from stream_er.models.classifier import CONSTANT, VERDICT, Classifier, head_inputs, weigh
from stream_er.models.trees import Trees
from stream_er.training.fellegi_sunter import FellegiSunter
from stream_er.training.fitting import HeadSpace, Scoring, fit_rival_weights, rival_examples
from stream_er.training.study import Study

MIN_EXAMPLES = 30  # of each class, for the store's own pairs to teach anything
_MAX_EXAMPLES = 15_000
_PRIOR_STRENGTH = 0.3
_EM_ROUNDS = 5
_ROUNDS = 3
_SURE_LOG_ODDS = 3
_MAX_OVERRULED = 0.2


class Learner:
    """Fits scorings to one study. `heeding` names the pairs whose labels it may use."""

    def __init__(self, study: Study, trees: Trees, rival_weights: Array) -> None:
        self.study = study
        self.inputs = head_inputs(trees, study.vectors)
        self.transferred = Scoring(Classifier.of_trees(trees).head, rival_weights)
        # Conflicts are decided by rule, and would teach that agreeing means little.
        usable = np.flatnonzero(study.vectors["conflict"] == 0)
        self.examples = np.random.default_rng(0).permutation(usable)[:_MAX_EXAMPLES]

    @cached_property
    def space(self) -> HeadSpace:
        return HeadSpace(self.inputs[self.examples])

    def together(self, scoring: Scoring, heeding: Array = NO_ROWS) -> Array:
        log_odds = weigh(self.inputs, scoring.head)
        return self.study.together(self.study.resolve(log_odds, scoring.rival_weights, heeding))

    def can_teach(self, together: Array) -> bool:
        return np.bincount(together[self.examples], minlength=2).min() >= MIN_EXAMPLES

    def self_train(self) -> Scoring:
        verdicts = self.inputs[:, VERDICT]
        resolver = self.study.resolve(verdicts, self.transferred.rival_weights)
        entities, together = resolver.entities, self.study.together(resolver)
        has_duplicate = np.bincount(entities)[entities[self.study.at_random]] > 1
        head = self.transferred.head.copy()
        head[CONSTANT] = _PRIOR_STRENGTH * logit(np.clip(has_duplicate.mean(), 0.03, 0.97))
        shifted = self.transferred._replace(head=head)
        if not self.can_teach(together):
            return shifted
        inputs = self.inputs[self.examples]
        evidence = FellegiSunter.fit(
            inputs, together[self.examples], _EM_ROUNDS, anchor=weigh(inputs, head)
        )
        scoring = shifted._replace(head=(head + evidence.head) / 2)
        projected = self.space.project(inputs)
        for _ in range(_ROUNDS):
            together = self.together(scoring)
            if not self.can_teach(together):
                return shifted
            scoring = self.with_rivals(self.space.fit(projected, together[self.examples]), together)
        return scoring if self.is_sane(scoring) else shifted

    def with_rivals(self, head: Array, together: Array) -> Scoring:
        """Refit the second stage, whose inputs are on the new head's scale."""
        study, transferred = self.study, self.transferred.rival_weights
        if not study.unique_sources.any():
            return Scoring(head, transferred)
        features, rows, partners = rival_examples(
            study.resolve(weigh(self.inputs, head), transferred)
        )
        pairs = np.searchsorted(
            study.rows << 32 | study.partners, rows.astype(int) << 32 | partners
        )
        known = study.has_rivals_known[pairs]
        if np.bincount(together[pairs[known]], minlength=2).min() < MIN_EXAMPLES:
            return Scoring(head, transferred)
        own = fit_rival_weights(features[known], together[pairs[known]])
        # Its own labels only confirm it, so the sources keep a share.
        return Scoring(head, 0.6 * own + 0.4 * transferred)

    def is_sane(self, scoring: Scoring) -> bool:
        """Self-training can run away. It has if it overrules much of what the sources are sure of."""
        verdicts = self.inputs[self.examples, VERDICT]
        log_odds = weigh(self.inputs[self.examples], scoring.head)
        overruled = (np.abs(verdicts) > _SURE_LOG_ODDS) & (verdicts * log_odds < 0)
        return bool(overruled.sum() <= _MAX_OVERRULED * (verdicts > 0).sum())
