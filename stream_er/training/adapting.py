"""Adapting a model to a store's records and labels.

scikit-learn takes a second to load, so what needs it is imported only where a setting or a label
calls for it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from stream_er.encoding import Encoded, Encoder
from stream_er.encoding.embedding import Embedding
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.blocking import Bands
from stream_er.matching.provenance import Lessons
from stream_er.matching.trees import Trees
from stream_er.records import Judgement, Record
from stream_er.settings.sections import TrainingSettings
from stream_er.training.floods import without_floods
from stream_er.training.promotion import MIN_FRESH_LABELS, compare_on_labels
from stream_er.training.schedule import MIN_RECORDS, familiarity
from stream_er.training.self_training import Learner
from stream_er.training.study import PROBES, Study
from stream_er.training.teaching import teach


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
    provenance = structs.replace(current.provenance, lessons=lessons, check=None)
    training = lessons.training_settings
    bands, transfer = _inherited(current, training)
    cold = Encoder.cold(lessons.kinds)
    if len(shuffled) >= MIN_RECORDS:
        judged = {key for judgement in judgements for key in (judgement.left, judgement.right)}
        shuffled = without_floods(shuffled, cold, bands, judged)
    if len(shuffled) < MIN_RECORDS:
        encoder = cold if current.encoder.is_cold else current.encoder
        model = replace(current, encoder=encoder, bands=bands, transfer=transfer)
        return replace(model, provenance=provenance), True
    encoder, encoded = Encoder.adapt_and_encode(shuffled, lessons.kinds, training.word_vectors)
    study = Study(shuffled, encoder, bands, lessons.rules, PROBES, judgements, encoded)
    trees = transfer
    if training.method == "instance_weighting" and len(study.vectors):
        from stream_er.training.transferring import sources_of, weighted_trees

        trees = weighted_trees(sources_of(current, training.sources), study)
    is_fresh = np.array([True] * len(judgements) if unseen is None else unseen, bool)
    is_checked = is_fresh.sum() >= MIN_FRESH_LABELS
    learner = Learner(study, trees, current.transfer_rival_weights)
    if training.encoder == "siamese":
        # The labels that check this model stay unseen, and teach the next one's network.
        heeding = study.judged[~is_fresh] if is_checked else study.judged
        encoder = _with_siamese(encoder, encoded, learner, trees, heeding)
        study = Study(shuffled, encoder, bands, lessons.rules, PROBES, judgements)
        learner = Learner(study, trees, current.transfer_rival_weights)
    is_classic = training.method == "fellegi_sunter"
    unsupervised = learner.fellegi_sunter() if is_classic else learner.self_train()
    teach_from = partial(teach, learner, training.classifier, unsupervised)
    scoring, scenario = teach_from(study.judged)
    is_earned, check = True, None
    if is_checked:
        its_study = Study(shuffled, current.encoder, current.bands, lessons.rules, 0, judgements)
        is_earned, check = compare_on_labels(learner, teach_from, current, its_study, is_fresh)
    known = familiarity(encoder, shuffled[:2000])
    classifier = scoring.classifier(trees)
    model = replace(
        current,
        provenance=structs.replace(provenance, scenario=scenario, check=check, familiarity=known),
        encoder=encoder,
        bands=bands,
        classifier=classifier,
        rival_weights=scoring.rival_weights,
        transfer=transfer,
    )
    return model, is_earned


def _inherited(current: Model, training: TrainingSettings) -> tuple[Bands, Trees]:
    """The bands and the sources' trees, which are made anew only when their settings change.

    So a model that records such a change must carry it, however few records it learned from.
    """
    bands, transfer, before = (
        current.bands,
        current.transfer,
        current.provenance.lessons.training_settings,
    )
    if training.blocking != before.blocking:
        bands = Bands.choose(training.blocking)
    if training.sources != before.sources:
        from stream_er.training.boosting import fit_trees
        from stream_er.training.transferring import sources_of

        transfer = fit_trees(sources_of(current, training.sources))
    return bands, transfer


def _with_siamese(
    encoder: Encoder, encoded: Encoded, learner: Learner, trees: Trees, heeding: Array
) -> Encoder:
    """The entities that fastText's model finds teach a network. If too few, fastText stays."""
    from stream_er.training.siamese import train_on_study

    study, teacher = learner.study, learner.self_train()
    log_odds = teacher.classifier(trees).log_odds(study.vectors)
    siamese = train_on_study(study, encoded, log_odds, teacher.rival_weights, heeding)
    return replace(encoder, embedding=Embedding.empty(), siamese=siamese) if siamese else encoder
