"""Adapting a model to a store's records and labels.

With no labels, nothing is fitted to the store's own scores: it is counted and profiled, and the
networks read its pairs in that light. The papers' other methods are chosen here by their settings.
Those that need scikit-learn are imported only then, since it takes a second to load.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from stream_er.encoding import Encoded, Encoder
from stream_er.encoding.embedding import Embedding
from stream_er.encoding.encoder import MIN_RECORDS
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.blocking import Bands
from stream_er.matching.classifier import Classifier
from stream_er.matching.network import Network
from stream_er.matching.provenance import Lessons
from stream_er.matching.rules import RuleReader
from stream_er.methods.augmentation import best_learner
from stream_er.methods.examples import Scoring
from stream_er.methods.fellegi_sunter import fellegi_sunter
from stream_er.methods.self_training import self_train
from stream_er.records import Judgement, Record
from stream_er.settings.sections import TrainingSettings
from stream_er.training.assessing import assess
from stream_er.training.dataset import PROBES, Dataset
from stream_er.training.floods import without_copies, without_floods
from stream_er.training.profiling import survey
from stream_er.training.promotion import MIN_FRESH_LABELS, compare_on_labels
from stream_er.training.rivals import adapted_rival_weights
from stream_er.training.schedule import familiarity
from stream_er.values import Schema

_ADEQUATE_LABELS = 200  # of the rarer class


def adapt(
    current: Model,
    shuffled: Sequence[Record],
    judgements: Sequence[Judgement],
    lessons: Lessons,
    unseen: Sequence[bool] | None = None,
) -> Model:
    """The next model. Its provenance says how it did on the labels.

    Of `current` it keeps only what was learned from the sources, so mistakes do not build up.
    `unseen` says which judgements `current` has not learned from. By default, all.
    """
    training, rules = lessons.training_settings, lessons.rules
    bands, transfer = _inherited(current, training)
    record_count = max(lessons.record_count, len(shuffled))
    if len(shuffled) >= MIN_RECORDS:
        judged = {key for judgement in judgements for key in (judgement.left, judgement.right)}
        kept = without_floods(shuffled, Encoder.cold(lessons.kinds), bands, judged)
        kept = without_copies(kept, rules, judged)
        shuffled, record_count = kept, record_count * len(kept) // len(shuffled)
    sample = _Sample(shuffled, record_count, judgements, lessons)
    inherited = replace(current, bands=bands, transfer=transfer)
    model, dataset = sample.without_answers(inherited, np.ones(len(judgements), bool))
    scoring = Scoring(model.classifier, model.rival_weights)
    model = replace(
        model, prior_head=model.classifier.head, prior_rival_weights=model.rival_weights
    )
    check, posterior = None, None
    if judgements:
        learner = best_learner(dataset, *scoring)
        posterior = learner.fit(dataset.judged, dataset.labels[dataset.judged])
        scoring = Scoring(model.classifier.with_head(posterior.head), posterior.rival_weights)
        is_fresh = np.array([True] * len(judgements) if unseen is None else unseen, bool)
        if is_fresh.sum() >= MIN_FRESH_LABELS:
            if model.encoder.siamese:  # it has learned the answers that are to check it
                blind, pairs = sample.without_answers(inherited, ~is_fresh)
                learner = type(learner)(pairs, blind.classifier, blind.rival_weights)
            check = compare_on_labels(learner, current, shuffled, rules, is_fresh)
    if training.classifier == "ensemble":
        from stream_er.methods.ensemble.teaching import with_ensemble

        scoring = with_ensemble(dataset, scoring)
    provenance = structs.replace(
        current.provenance,
        lessons=lessons,
        scenario=_scenario(dataset.labels[dataset.judged]),
        algorithm=posterior.prior if posterior else "",
        check=check,
        assessment=assess(dataset, *scoring, posterior),
        familiarity=familiarity(model.encoder, shuffled[:2000]),
    )
    return replace(_scored_by(model, scoring), provenance=provenance)


@dataclass(frozen=True)
class _Sample:
    """The records that a model adapts to, out of a store of `record_count`."""

    shuffled: Sequence[Record]
    record_count: int
    judgements: Sequence[Judgement]
    lessons: Lessons

    def without_answers(self, inherited: Model, is_known: Array) -> tuple[Model, Dataset]:
        """A model whose head has seen no answer, and the pairs as it compares them.

        A Siamese network does learn from the judgements that `is_known` marks.
        """
        training = self.lessons.training_settings
        compared = RuleReader(self.lessons.rules, Schema()).compared(self.shuffled)
        encoder, encoded = Encoder.adapt_and_encode(
            compared, self.lessons.kinds, training.word_vectors
        )
        model, dataset = self._profiled(inherited, encoder, encoded)
        if training.encoder == "siamese" and not encoder.is_cold:
            from stream_er.training.siamese import train_on_study

            log_odds, judged = model.classifier.log_odds(dataset.compared), dataset.judged[is_known]
            if siamese := train_on_study(dataset, encoded, log_odds, model.rival_weights, judged):
                encoder = replace(encoder, embedding=Embedding.empty(), siamese=siamese)
                model, dataset = self._profiled(inherited, encoder, encoder.encode(compared))
        return _by_method(model, dataset, training), dataset

    def _profiled(self, model: Model, encoder: Encoder, encoded: Encoded) -> tuple[Model, Dataset]:
        rules, judgements = self.lessons.rules, self.judgements
        matches = [(j.left, j.right) for j in judgements if j.label == "match"]
        encoder, profile, candidates = survey(
            self.shuffled,
            encoder,
            encoded,
            model.bands,
            rules,
            self.record_count,
            model.preliminary,
            matches,
        )
        dataset = Dataset(self.shuffled, candidates, rules, PROBES, judgements)
        classifier = Classifier.of(model.transfer, profile)
        rival_weights = adapted_rival_weights(dataset, classifier, model.transfer_rival_weights)
        scoring = Scoring(classifier, rival_weights)
        return _scored_by(replace(model, encoder=encoder), scoring), dataset


def _by_method(model: Model, dataset: Dataset, training: TrainingSettings) -> Model:
    """What `training.method` adds to the profile. A store too small to count teaches nothing."""
    if model.encoder.is_cold or training.method == "profile":
        return model
    if training.method == "instance_weighting":
        from stream_er.methods.instance_weighting import reweight
        from stream_er.training.sources import Library
        from stream_er.training.starter import sources_of, tasks_of

        tasks = tasks_of(sources_of(model, Library.packaged(), training.sources))
        return replace(model, classifier=reweight(dataset, model.classifier, tasks))
    method = self_train if training.method == "self_training" else fellegi_sunter
    return _scored_by(model, method(dataset, model.classifier, model.rival_weights))


def _scored_by(model: Model, scoring: Scoring) -> Model:
    return replace(model, classifier=scoring.classifier, rival_weights=scoring.rival_weights)


def _scenario(labels: Array) -> str:
    """The transfer paper's name for how many labels the source has, and then the target."""
    if len(labels) == 0:
        return "adequate, nothing"
    is_adequate = np.bincount(labels, minlength=2).min() >= _ADEQUATE_LABELS
    return "adequate, adequate" if is_adequate else "adequate, limited"


def _inherited(current: Model, training: TrainingSettings) -> tuple[Bands, tuple[Network, ...]]:
    """The bands and the sources' networks, which are made anew only when their settings change."""
    bands, transfer = current.bands, current.transfer
    before = current.provenance.lessons.training_settings
    if training.blocking != before.blocking:
        bands = Bands.choose(training.blocking)
    if training.sources != before.sources:
        from stream_er.training.sources import Library
        from stream_er.training.starter import fine_tune, sources_of, tasks_of

        library = Library.packaged()
        transfer = fine_tune(
            library.networks, tasks_of(sources_of(current, library, training.sources))
        )
    return bands, transfer
