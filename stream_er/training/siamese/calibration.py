"""Measuring how much each field sways an embedding, and setting the towers' weights to suit.

Both rest on one trial: give a record another's value of one field, and see how far it moves.
"""

from dataclasses import replace

import numpy as np

from stream_er.encoding import Encoded
from stream_er.encoding.siamese import SiameseEmbedding
from stream_er.kernels import Array
from stream_er.training.siamese.examples import take

_ROUNDS = 12
_TINY = 1e-6


def influence(embedding: SiameseEmbedding, encoded: Encoded, triplets: Array) -> Array:
    """Each tower's share of the squared distance that anchors move, given negatives' values."""
    anchors, _, negatives = _outputs(embedding, encoded, triplets)
    return _shares(_moves(embedding, anchors, negatives).mean(1))


def calibrate(embedding: SiameseEmbedding, encoded: Encoded, triplets: Array) -> SiameseEmbedding:
    """Give each tower influence in proportion to how often it alone orders a triplet rightly.

    Training stops using the other fields once one of them satisfies the margin. This brings them
    back, without promoting a field that tells nothing.
    """
    anchors, positives, negatives = _outputs(embedding, encoded, triplets)
    far, near = (_moves(embedding, anchors, others) for others in (negatives, positives))
    wanted = _shares(np.maximum(np.sign(far - near).mean(1), 0))
    total = np.linalg.norm(embedding.weights)  # the last block was trained on inputs of this size
    for _ in range(_ROUNDS):
        found = _shares(_moves(embedding, anchors, negatives).mean(1))
        # A share grows as its weight squared, and half steps do not overshoot.
        weights = embedding.weights * np.clip(((wanted + _TINY) / (found + _TINY)) ** 0.25, 0.5, 2)
        weights *= total / np.linalg.norm(weights)
        embedding = replace(embedding, weights=weights.astype(np.float32))
    return embedding


def _outputs(embedding: SiameseEmbedding, encoded: Encoded, triplets: Array) -> list[Array]:
    return [embedding.tower_outputs(take(encoded, rows)) for rows in triplets.T]


def _moves(embedding: SiameseEmbedding, outputs: Array, others: Array) -> Array:
    """By tower and record, the squared distance moved with the other's output in that tower."""
    before, moves = embedding.combine(outputs), []
    for tower in range(outputs.shape[1]):
        changed = outputs.copy()
        changed[:, tower] = others[:, tower]
        moves.append(np.square(embedding.combine(changed) - before).sum(1))
    return np.array(moves)


def _shares(amounts: Array) -> Array:
    return amounts / max(amounts.sum(), _TINY)
