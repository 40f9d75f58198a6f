"""From records and examples, or from a store's own entities, to an exported network."""

import numpy as np

from stream_er.encoding import Encoded
from stream_er.encoding.siamese import SiameseEmbedding
from stream_er.errors import InputError
from stream_er.kernels import Array
from stream_er.training.dataset import Dataset
from stream_er.training.requirements import require_torch
from stream_er.training.siamese.calibration import calibrate
from stream_er.training.siamese.examples import Examples
from stream_er.training.siamese.recipe import Recipe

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
    dataset: Dataset,
    encoded: Encoded,
    log_odds: Array,
    rival_weights: Array,
    judged: Array,
    recipe: Recipe = _DEFAULT,
) -> SiameseEmbedding | None:
    """A network for the dataset's encoded records, or None if they have too few sure matches.

    The arguments after `encoded` are those of `Dataset.entities`. Only the labels of the pairs
    `judged` are used, so that others can stay unseen for checking the model.
    """
    entities = dataset.entities(log_odds, rival_weights, judged)
    examples = sure_examples(dataset, entities, log_odds, judged)
    if len(examples.matches) < MIN_MATCHES or not examples.can_teach():
        return None
    return train(encoded, examples, recipe)


def sure_examples(dataset: Dataset, entities: Array, log_odds: Array, judged: Array) -> Examples:
    """The pairs `judged` as labelled, and others on which the classifier and entities agree."""
    together = dataset.together(entities)
    is_match = together & (log_odds > _SURE_LOG_ODDS)
    is_miss = ~together & (log_odds < -_SURE_LOG_ODDS)
    is_match[judged], is_miss[judged] = dataset.labels[judged] == 1, dataset.labels[judged] == 0
    pairs = np.column_stack([dataset.rows, dataset.partners])
    return Examples(entities, pairs[is_match], pairs[is_miss])
