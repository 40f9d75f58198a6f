"""Checking a bundle's arrays. Kernels do not check bounds, so a wrong shape must not reach them."""

from typing import TYPE_CHECKING

import numpy as np

from stream_er.encoding.embedding import SUBWORD_BUCKETS
from stream_er.encoding.encoder import OWN_FIELDS
from stream_er.encoding.grams import GRAM_COUNT
from stream_er.encoding.layout import DIMENSIONS
from stream_er.entities.rivals import RIVAL_FEATURES
from stream_er.errors import ModelError
from stream_er.kernels import Array
from stream_er.models.classifier import HEAD_LENGTH, VECTOR_LENGTH
from stream_er.models.trees import Trees

if TYPE_CHECKING:
    from stream_er.models.model import Model

_MAX_PERMUTATIONS = 1024


def check_arrays(model: "Model") -> None:
    statistics, embedding = model.encoder.statistics, model.encoder.embedding
    words, own_fields = embedding.hashes.size, model.encoder.own_fields
    permutations = model.bands.permutations
    parts = {
        "statistics": _are_hashes(statistics.hashes)
        and _is(statistics.counts, "u4", statistics.hashes.size)
        and _is(statistics.gram_counts, "u4", GRAM_COUNT)
        and 0 <= statistics.record_count < 2**32,
        "embedding": _are_hashes(embedding.hashes)
        and _is(embedding.vectors, "f2", words, DIMENSIONS)
        and _is(embedding.subword_vectors, "f2", SUBWORD_BUCKETS if words else 0, DIMENSIONS)
        and _is(embedding.common_direction, "f4", DIMENSIONS),
        "fields": _is(own_fields, "u4", min(own_fields.size, OWN_FIELDS)),
        "bands": _is(permutations, "u4", 2, min(permutations.size // 2, _MAX_PERMUTATIONS))
        and 0 < model.bands.rows <= permutations.size // 2,
        "classifier": _are_trees(model.classifier.trees)
        and _are_trees(model.classifier.own_trees)
        and _are_trees(model.transfer)
        and 0 <= model.classifier.doubt_penalty < np.inf
        and _is(model.classifier.head, "f8", HEAD_LENGTH),
        "rival weights": _is(model.rival_weights, "f8", RIVAL_FEATURES)
        and _is(model.transfer_rival_weights, "f8", RIVAL_FEATURES),
    }
    for part, is_sound in parts.items():
        if not is_sound:
            raise ModelError(f"the model is malformed in its {part}")


def _is(array: Array, dtype: str, *shape: int) -> bool:
    return array.dtype == dtype and array.shape == shape and bool(np.isfinite(array).all())


def _are_hashes(array: Array) -> bool:
    return _is(array, "u4", array.size) and bool((array[:-1] < array[1:]).all())


def _are_trees(trees: Trees) -> bool:
    if trees.features.ndim != 2:
        return False
    count, inner = trees.features.shape
    return (
        inner & (inner + 1) == 0
        and _is(trees.features, "u1", count, inner)
        and _is(trees.thresholds, "f4", count, inner)
        and _is(trees.leaves, "f4", count, inner + 1)
        and int(trees.features.max(initial=0)) < VECTOR_LENGTH
    )
