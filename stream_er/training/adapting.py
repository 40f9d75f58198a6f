"""Adapting a model to a store's records and labels.

With no labels, nothing is fitted to the store's own scores: it is counted and profiled, and the
networks read its pairs in that light. The papers' other methods are imported only where a setting
calls for them, since scikit-learn takes a second to load.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from stream_er.encoding import Encoder
from stream_er.encoding.encoder import MIN_RECORDS
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.blocking import Bands
from stream_er.matching.classifier import Classifier
from stream_er.matching.network import Network
from stream_er.matching.provenance import Lessons
from stream_er.records import Judgement, Record
from stream_er.settings.sections import TrainingSettings
from stream_er.training.answers import Learner
from stream_er.training.assessing import assess
from stream_er.training.dataset import PROBES, Dataset
from stream_er.training.floods import without_floods
from stream_er.training.profiling import survey
from stream_er.training.promotion import MIN_FRESH_LABELS, compare_on_labels
from stream_er.training.schedule import familiarity

_ASSESSED_PROBES = 4000  # enough where nothing is learned from the pairs
_ADEQUATE_LABELS = 200  # of the rarer class


def adapt(
    current: Model,
    shuffled: Sequence[Record],
    judgements: Sequence[Judgement],
    lessons: Lessons,
    unseen: Sequence[bool] | None = None,
) -> tuple[Model, bool]:
    """The next model, and whether it has earned its place.

    Of `current` it keeps only what was learned from the sources, so mistakes do not build up.
    `unseen` says which judgements `current` has not learned from. By default, all.
    """
    training, rules = lessons.training_settings, lessons.rules
    bands, transfer = _inherited(current, training)
    record_count = max(lessons.record_count, len(shuffled))
    if len(shuffled) >= MIN_RECORDS:
        judged = {key for judgement in judgements for key in (judgement.left, judgement.right)}
        kept = without_floods(shuffled, Encoder.cold(lessons.kinds), bands, judged)
        shuffled, record_count = kept, record_count * len(kept) // len(shuffled)
    encoder, encoded = Encoder.adapt_and_encode(shuffled, lessons.kinds, training.word_vectors)
    matches = [(j.left, j.right) for j in judgements if j.label == "match"]
    encoder, profile, candidates = survey(
        shuffled, encoder, encoded, bands, rules, record_count, matches
    )
    probes = PROBES if judgements or training != TrainingSettings() else _ASSESSED_PROBES
    dataset = Dataset(shuffled, candidates, rules, probes, judgements)
    model = replace(
        current,
        encoder=encoder,
        bands=bands,
        classifier=Classifier.of(transfer, profile),
        rival_weights=current.transfer_rival_weights,
        transfer=transfer,
    )
    # METHODS: encoder and method
    is_earned, check, posterior = True, None, None
    if judgements:
        learner = Learner(dataset, model.classifier, model.rival_weights)
        posterior = learner.fit(dataset.judged, dataset.labels[dataset.judged])
        classifier = model.classifier.with_head(posterior.head)
        model = replace(model, classifier=classifier, rival_weights=posterior.rival_weights)
        is_fresh = np.array([True] * len(judgements) if unseen is None else unseen, bool)
        if is_fresh.sum() >= MIN_FRESH_LABELS:
            its_dataset = Dataset.of(shuffled, current.encoder, current.bands, rules, 0, judgements)
            is_earned, check = compare_on_labels(learner, current, its_dataset, is_fresh)
    # METHODS: classifier
    provenance = structs.replace(
        current.provenance,
        lessons=lessons,
        scenario=_scenario(dataset.labels[dataset.judged]),
        algorithm=posterior.prior if posterior else "",
        check=check,
        assessment=assess(dataset, model.classifier, model.rival_weights, posterior),
        familiarity=familiarity(model.encoder, shuffled[:2000]),
    )
    return replace(model, provenance=provenance), is_earned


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
