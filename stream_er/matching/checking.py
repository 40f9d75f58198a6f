"""Checking a bundle's arrays. Kernels do not check bounds, so a wrong shape must not reach them."""

from typing import TYPE_CHECKING

import numpy as np

from stream_er.encoding.columns import GENERAL_SLOTS, IDLE, MAX_FIELDS
from stream_er.encoding.embedding import SUBWORD_BUCKETS
from stream_er.encoding.grams import GRAM_COUNT
from stream_er.encoding.layout import DIMENSIONS
from stream_er.entities.rivals import OVERLAPS, RIVAL_FEATURES
from stream_er.errors import ModelError
from stream_er.kernels import Array
from stream_er.matching.blocking import Bands
from stream_er.matching.blocking.projections import POOL
from stream_er.matching.classifier import plain_head
from stream_er.matching.network import SHAPES, Network
from stream_er.matching.profile import FIELD_MEASURES, TABLE_MEASURES
from stream_er.methods.ensemble.scoring import MAX_MEMBERS, MAX_SUPPORT, Ensemble
from stream_er.settings.sections import MAX_BANDS, MAX_ROWS, MAX_WIDTH, MIN_WIDTH

if TYPE_CHECKING:
    from stream_er.matching.model import Model

_MAX_NETWORKS = 8  # bounds the cost of a pair


def check_arrays(model: "Model") -> None:
    statistics, embedding = model.encoder.statistics, model.encoder.embedding
    columns, classifier = model.encoder.columns, model.classifier
    words, fields, profile = embedding.hashes.size, len(columns.fields), classifier.profile
    inputs = len(plain_head(fields))
    parts = {
        "statistics": _are_hashes(statistics.hashes)
        and _is(statistics.counts, "u4", statistics.hashes.size)
        and _is(statistics.contrasts, "u1", statistics.hashes.size)
        and _is(statistics.gram_counts, "u4", GRAM_COUNT)
        and 0 <= statistics.record_count < 2**32,
        "embedding": _are_hashes(embedding.hashes)
        and _is(embedding.vectors, "f2", words, DIMENSIONS)
        and _is(embedding.subword_vectors, "f2", SUBWORD_BUCKETS if words else 0, DIMENSIONS)
        and _is(embedding.common_direction, "f4", DIMENSIONS),
        "Siamese network": not model.encoder.siamese or model.encoder.siamese.is_sound(),
        "fields": fields <= MAX_FIELDS
        and _is(columns.weights, "f4", fields)
        and bool(((columns.weights >= IDLE) & (columns.weights <= 1)).all())
        and _is(columns.novelty, "f4", fields, fields),
        "profile": _is(profile.slots, "u1", fields)
        and bool((profile.slots < GENERAL_SLOTS).all())
        and _is(profile.fields, "f4", fields, len(FIELD_MEASURES))
        and _is(profile.table, "f4", len(TABLE_MEASURES)),
        "bands": _are_bands(model.bands),
        "classifier": _are_networks(classifier.networks)
        and _are_networks(model.transfer)
        and _are_networks((model.preliminary,))
        and _is(classifier.head, "f8", inputs)
        and _is(model.prior_head, "f8", inputs),
        "ensemble": not classifier.ensemble or _is_ensemble(classifier.ensemble, inputs),
        "rival weights": _is(model.rival_weights, "f8", RIVAL_FEATURES)
        and _is(model.prior_rival_weights, "f8", RIVAL_FEATURES)
        and _is(model.transfer_rival_weights, "f8", len(OVERLAPS) + 1, RIVAL_FEATURES),
    }
    for part, is_sound in parts.items():
        if not is_sound:
            raise ModelError(f"the model is malformed in its {part}")


def _is(array: Array, dtype: str, *shape: int) -> bool:
    return array.dtype == dtype and array.shape == shape and bool(np.isfinite(array).all())


def _are_hashes(array: Array) -> bool:
    return _is(array, "u4", array.size) and bool((array[:-1] < array[1:]).all())


def _are_networks(networks: tuple[Network, ...]) -> bool:
    return 0 < len(networks) <= _MAX_NETWORKS and all(
        network.weights.keys() == SHAPES.keys()
        and all(_is(network.weights[name], "f4", *shape) for name, shape in SHAPES.items())
        for network in networks
    )


def _are_bands(bands: Bands) -> bool:
    count, projections = bands.hash_count, bands.projections
    if not (0 < bands.rows <= min(count, MAX_ROWS) and count <= MAX_BANDS * bands.rows):
        return False
    if projections is None:
        return _is(bands.permutations, "u4", 2, count)
    return (
        _is(projections.normals, "f4", POOL + count)
        and _is(projections.offsets, "f4", count)
        and (projections.width is None or MIN_WIDTH <= projections.width <= MAX_WIDTH)
    )


def _is_ensemble(ensemble: Ensemble, inputs: int) -> bool:
    if ensemble.coefficients.ndim != 2:
        return False
    columns, (members, support) = ensemble.columns.size, ensemble.coefficients.shape
    return (
        columns <= inputs
        and members <= MAX_MEMBERS
        and support <= MAX_SUPPORT
        and _is(ensemble.columns, "u4", columns)
        and int(ensemble.columns.max(initial=0)) < inputs
        and _is(ensemble.scales, "f4", columns)
        and _is(ensemble.support, "f4", columns, support)
        and _is(ensemble.coefficients, "f8", members, support)
        and _is(ensemble.intercepts, "f8", members)
        and _is(ensemble.weights, "f8", members)
        and _is(ensemble.calibration, "f8", 3)
    )
