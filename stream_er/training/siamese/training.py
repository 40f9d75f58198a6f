"""From records and examples, or from a store's own entities, to an exported network."""

from typing import TYPE_CHECKING

import numpy as np

from stream_er.encoding import Encoded
from stream_er.encoding.siamese import SiameseEmbedding
from stream_er.errors import InputError
from stream_er.kernels import Array
from stream_er.training.requirements import require_torch
from stream_er.training.siamese.calibration import calibrate
from stream_er.training.siamese.examples import Examples
from stream_er.training.siamese.recipe import Recipe

if TYPE_CHECKING:
    from stream_er.training.study import Study

MIN_MATCHES = 30  # for a store's own entities to teach anything
_SURE_LOG_ODDS = 1.0
_CALIBRATION_TRIPLETS = 1000
_DEFAULT = Recipe()


def train(encoded: Encoded, examples: Examples, recipe: Recipe = _DEFAULT) -> SiameseEmbedding:
    """The same arguments give the same arrays, on one kind of processor."""
    require_torch()
    from stream_er.training.siamese.fitting import fit

    if len(examples.entities) != len(encoded.records):
        raise InputError("the examples must name an entity for each record")
    if not examples.can_teach():
        raise InputError("the Siamese encoder needs a matching pair, and at least two entities")
    embedding = fit(encoded, examples, recipe).export()
    if not recipe.calibrate:
        return embedding
    triplets = examples.triplets(_CALIBRATION_TRIPLETS, np.random.default_rng(recipe.seed))
    return calibrate(embedding, encoded, triplets)


def train_on_study(
    study: "Study",
    encoded: Encoded,
    log_odds: Array,
    rival_weights: Array,
    heeding: Array,
    recipe: Recipe = _DEFAULT,
) -> SiameseEmbedding | None:
    """A network for the study's encoded records, or None if they have too few sure matches.

    The arguments after `encoded` are those of `Study.resolve`. Only the labels of the pairs
    `heeding` are used, so that others stay unseen for checking the model.
    """
    entities = study.resolve(log_odds, rival_weights, heeding).entities[: len(encoded.records)]
    examples = sure_examples(study, entities, log_odds, heeding)
    if len(examples.matches) < MIN_MATCHES or not examples.can_teach():
        return None
    return train(encoded, examples, recipe)


def sure_examples(study: "Study", entities: Array, log_odds: Array, heeding: Array) -> Examples:
    """The pairs `heeding` as labelled, and others on which the classifier and entities agree."""
    together = entities[study.rows] == entities[study.partners]
    is_match = together & (log_odds > _SURE_LOG_ODDS)
    is_miss = ~together & (log_odds < -_SURE_LOG_ODDS)
    is_match[heeding], is_miss[heeding] = study.labels[heeding] == 1, study.labels[heeding] == 0
    pairs = np.column_stack([study.rows, study.partners])
    return Examples(entities, pairs[is_match], pairs[is_miss])
