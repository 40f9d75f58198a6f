"""Adapting a model to a store's records and labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import structs

from stream_er.blocking import Bands
from stream_er.comparison.vector import SHARED_COUNT
from stream_er.encoding import Encoder
from stream_er.encoding.embedding import Embedding
from stream_er.evaluation.labelled import read_labelled_set
from stream_er.kernels import Array
from stream_er.models import Model
from stream_er.models.classifier import as_matrix
from stream_er.models.provenance import Lessons
from stream_er.models.trees import Trees
from stream_er.records import Judgement, Record
from stream_er.training.fitting import fit_trees
from stream_er.training.floods import without_floods
from stream_er.training.promotion import MIN_FRESH_LABELS, compare_on_labels
from stream_er.training.schedule import MIN_RECORDS, familiarity
from stream_er.training.screening import learn_screen
from stream_er.training.self_training import Learner
from stream_er.training.siamese import train_on_study
from stream_er.training.sources import Sample, read_library
from stream_er.training.study import PROBES, Study
from stream_er.training.teaching import teach
from stream_er.transfer import Source, importance_weights

_OWN_SOURCE_WEIGHT = 3  # a user's source was chosen because it is like the store


def adapt(
    current: Model, shuffled: Sequence[Record], judgements: Sequence[Judgement], lessons: Lessons
) -> tuple[Model, bool]:
    """The next model, and whether it has earned its place.

    Of `current` it keeps only what was learned from the sources, so mistakes do not build up.
    """
    provenance = structs.replace(current.provenance, lessons=lessons, check=None)
    training, bands = lessons.training, current.bands
    if training.blocking != current.provenance.lessons.training.blocking:
        bands = Bands.choose(training.blocking)
    cold = Encoder.cold(lessons.kinds)
    if len(shuffled) >= MIN_RECORDS:
        judged = {key for judgement in judgements for key in (judgement.left, judgement.right)}
        shuffled = without_floods(shuffled, cold, bands, judged)
    if len(shuffled) < MIN_RECORDS:
        encoder = cold if current.encoder.is_cold else current.encoder
        return replace(current, encoder=encoder, bands=bands, provenance=provenance), True
    encoder = Encoder.adapt(shuffled, lessons.kinds, training.word_vectors)
    study = Study(shuffled, encoder, bands, lessons.rules, PROBES, judgements)
    transfer = current.transfer
    if training.sources != current.provenance.lessons.training.sources:
        transfer = fit_trees(sources_of(current, training.sources))
    trees = transfer
    if training.method == "instance_weighting" and len(study.vectors):
        trees = _weighted_trees(sources_of(current, training.sources), study)
    is_fresh = np.array([j.at > current.provenance.lessons.last_label_at for j in judgements], bool)
    is_checked = is_fresh.sum() >= MIN_FRESH_LABELS
    learner = Learner(study, trees, current.transfer_rival_weights)
    if training.encoder == "siamese":
        # The labels that check this model stay unseen, and teach the next one's network.
        heeding = study.judged[~is_fresh] if is_checked else study.judged
        encoder = _with_siamese(encoder, shuffled, learner, trees, heeding)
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
        screen=learn_screen(study, classifier),
        rival_weights=scoring.rival_weights,
        transfer=transfer,
    )
    return model, is_earned


def sources_of(model: Model, own_folders: Sequence[str]) -> list[Source]:
    """The library's sources that the model's starter had, and then the user's."""
    library = read_library()
    names = [name for name in model.provenance.sources if name in library]
    sources = [library[name]["adapted"].as_source(name) for name in names]
    for labelled in map(read_labelled_set, map(Path, own_folders)):
        sample = Sample.draw(labelled, "adapted", model.bands)
        sources.append(sample.as_source(labelled.name, _OWN_SOURCE_WEIGHT))
    return sources


def _with_siamese(
    encoder: Encoder, shuffled: Sequence[Record], learner: Learner, trees: Trees, heeding: Array
) -> Encoder:
    """The entities that fastText's model finds teach a network. If too few, fastText stays."""
    study, teacher = learner.study, learner.self_train()
    log_odds = teacher.classifier(trees).log_odds(study.vectors)
    encoded = encoder.encode(shuffled)
    siamese = train_on_study(study, encoded, log_odds, teacher.rival_weights, heeding)
    return replace(encoder, embedding=Embedding.empty(), siamese=siamese) if siamese else encoder


def _weighted_trees(sources: list[Source], study: Study) -> Trees:
    """Trees that heed most the source pairs that resemble the store's."""
    target = as_matrix(study.vectors)[:: 1 + len(study.vectors) // 3000, :SHARED_COUNT]
    ratios = importance_weights(np.concatenate([source.vectors for source in sources]), target)
    shares = np.split(np.sqrt(ratios), np.cumsum([len(source.labels) for source in sources]))
    return fit_trees(
        [
            replace(source, weights=source.weights * share)
            for source, share in zip(sources, shares, strict=False)
        ]
    )
