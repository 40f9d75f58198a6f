"""Adapting the classifier to a store with no labels.

The sources' ranking of pairs transfers well, and their threshold does not. So:

1. The threshold moves with the share of records that turn out to have a duplicate.
2. Fellegi-Sunter learns what each of the store's own fields is worth, and gets an equal say.
3. The entities that result label the pairs, and the head learns from those labels, in rounds.
   Entities know more than one pair does: they add what transitivity and rivals imply.
"""

from copy import deepcopy
from functools import cached_property

import numpy as np

from stream_er.entities.resolver import NO_ROWS, Resolver
from stream_er.kernels import Array
from stream_er.matching.classifier import (
    CONSTANT,
    DOUBT_PENALTY,
    VERDICT,
    Classifier,
    head_inputs,
    weigh,
)
from stream_er.matching.comparison.vector import CONFLICT, DOUBT
from stream_er.matching.trees import Trees
from stream_er.training.fellegi_sunter import FellegiSunter
from stream_er.training.fitting import (
    PLAIN_RIVAL_WEIGHTS,
    HeadSpace,
    Scoring,
    fit_rival_weights,
    rarer_count,
    rival_examples,
)
from stream_er.training.study import Study

MIN_EXAMPLES = 30  # of each class, for the store's own pairs to teach anything
_MAX_EXAMPLES = 15_000
_PRIOR_STRENGTH = 0.3
_MUTUAL_PRIOR_STRENGTH = 0.6
_SOURCES_SHARE = 0.5
_EM_ROUNDS = 5
_ROUNDS = 4
_ALIKE = 0.75  # where expectation-maximisation starts when it has no other guide
_USUAL_DOUBTS = 0.008  # of the pairs within entities
_SURE_LOG_ODDS = 3
_MAX_OVERRULED = 0.3
MUTUAL = -1  # the second stage's weight for a pair between two unique sources


class Learner:
    """Fits scorings to one study. `heeding` names the pairs whose labels it may use."""

    def __init__(self, study: Study, trees: Trees, rival_weights: Array) -> None:
        self.study, self._trees = study, trees
        self.inputs = head_inputs(trees, study.vectors)
        # Conflicts are decided by rule, and would teach that agreeing means little.
        usable = np.flatnonzero(study.vectors["objection"] != CONFLICT)
        self.examples = np.random.default_rng(0).permutation(usable)[:_MAX_EXAMPLES]
        scoring = Scoring(Classifier.of_trees(trees).head, rival_weights, DOUBT_PENALTY)
        is_usual = self._are_doubts_usual(scoring)
        self.transferred = scoring._replace(doubt_penalty=0.0) if is_usual else scoring

    def _are_doubts_usual(self, scoring: Scoring) -> bool:
        """They are if other records keep bridging doubted pairs, when none of those may link."""
        doubted = self.study.vectors["objection"] == DOUBT
        if doubted.sum() < MIN_EXAMPLES:
            return False
        bridged = doubted[self.together(scoring._replace(doubt_penalty=np.inf))]
        return bool(bridged.sum() >= max(MIN_EXAMPLES, _USUAL_DOUBTS * len(bridged)))

    @cached_property
    def space(self) -> HeadSpace:
        return HeadSpace(self.inputs[np.append(self.examples, self.study.judged)])

    def together(self, scoring: Scoring, heeding: Array = NO_ROWS) -> Array:
        return self.study.together(self._resolve(scoring, heeding))

    def _resolve(self, scoring: Scoring, heeding: Array = NO_ROWS) -> Resolver:
        log_odds = scoring.classifier(self._trees).log_odds_from(self.inputs, self.study.vectors)
        return self.study.resolve(log_odds, scoring.rival_weights, heeding)

    def can_teach(self, together: Array) -> bool:
        return rarer_count(together[self.examples]) >= MIN_EXAMPLES

    def self_train(self) -> Scoring:
        resolver = self._resolve(self.transferred)
        entities, together = resolver.entities, self.study.together(resolver)
        has_duplicate = np.bincount(entities)[entities[self.study.at_random]] > 1
        share = np.clip(has_duplicate.mean(), 0.03, 0.97)
        prior = np.log(share / (1 - share))
        shifted = deepcopy(self.transferred)
        shifted.head[CONSTANT] += _PRIOR_STRENGTH * prior
        shifted.rival_weights[MUTUAL] += _MUTUAL_PRIOR_STRENGTH * prior
        if not self.can_teach(together):
            return shifted
        inputs = self.inputs[self.examples]
        anchor = weigh(inputs, shifted.head)
        evidence = FellegiSunter.fit(inputs, together[self.examples], _EM_ROUNDS, anchor)
        scoring = shifted._replace(head=(shifted.head + evidence.head) / 2)
        projected = self.space.project(inputs)
        for _ in range(_ROUNDS):
            together = self.together(scoring)
            if not self.can_teach(together):
                return shifted
            head = self.space.fit(projected, together[self.examples])
            # The store's own labels only confirm the second stage, so the sources keep a share.
            own = self.fit_rivals(shifted._replace(head=head), together)
            rival_weights = own + _SOURCES_SHARE * (shifted.rival_weights - own)
            scoring = shifted._replace(head=head, rival_weights=rival_weights)
        return scoring if self.is_sane(scoring) else shifted

    def fellegi_sunter(self) -> Scoring:
        """That model alone, which takes nothing from the sources."""
        seems_alike = self.study.vectors["mean_similarity"] > _ALIKE
        if not self.can_teach(seems_alike):
            return self.transferred
        model = FellegiSunter.fit(self.inputs[self.examples], seems_alike[self.examples], rounds=20)
        return Scoring(model.head, PLAIN_RIVAL_WEIGHTS, self.transferred.doubt_penalty)

    def rival_examples(self, scoring: Scoring) -> tuple[Array, Array]:
        """The second stage's features for the pairs whose rivals are known, and those pairs."""
        study = self.study
        features, pairs = rival_examples(self._resolve(scoring), study.rows, study.partners)
        known = study.has_rivals_known[pairs]
        return features[known], pairs[known]

    def fit_rivals(self, scoring: Scoring, together: Array) -> Array:
        """Refit the second stage, whose inputs are on a new head's scale."""
        if self.study.unique_sources.any():
            features, pairs = self.rival_examples(scoring)
            if rarer_count(together[pairs]) >= MIN_EXAMPLES:
                return fit_rival_weights(features, together[pairs])
        return scoring.rival_weights

    def is_sane(self, scoring: Scoring) -> bool:
        """Self-training has run away if it overrules much of what the sources are sure of."""
        verdicts = self.inputs[self.examples, VERDICT]
        log_odds = weigh(self.inputs[self.examples], scoring.head)
        overruled = (np.abs(verdicts) > _SURE_LOG_ODDS) & (verdicts * log_odds < 0)
        return bool(overruled.sum() <= _MAX_OVERRULED * (verdicts > 0).sum())
