"""Adapting a model to a store's records and labels, and deciding whether it earned its place."""

from collections.abc import Sequence
from dataclasses import replace

from threadpoolctl import threadpool_limits

from stream_er.encoding import Encoder
from stream_er.models import Model
from stream_er.models.classifier import Classifier
from stream_er.records import Judgement, Record, Rules
from stream_er.settings import Settings
from stream_er.training.schedule import MIN_RECORDS
from stream_er.training.self_training import Learner
from stream_er.training.study import Study
from stream_er.training.supervising import supervise

PROBES = 16_000


def adapt(
    model: Model,
    shuffled: Sequence[Record],
    rules: Rules,
    judgements: Sequence[Judgement],
    settings: Settings,
) -> Model:
    """The next model. Of `model` it keeps only what was learned from the sources."""
    with threadpool_limits(1):
        if len(shuffled) < MIN_RECORDS:
            return replace(model, encoder=Encoder.cold(settings.model.kinds))
        encoder = Encoder.adapt(shuffled, settings.model.kinds)
        study = Study(shuffled, encoder, model.bands, rules, PROBES, judgements)
        learner = Learner(study, model.transfer, model.transfer_rival_weights)
        scoring, _ = supervise(learner, learner.self_train(), study.judged)
    return replace(
        model,
        encoder=encoder,
        classifier=Classifier(model.transfer, scoring.head),
        rival_weights=scoring.rival_weights,
    )
