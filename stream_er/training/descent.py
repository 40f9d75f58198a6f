"""Fitting a `Network` to the pairs of many tables, by gradient descent with Adam."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from stream_er.kernels import Array
from stream_er.matching.comparison.features import (
    FIELD_FEATURES,
    RECORD_FEATURES,
    Comparisons,
    as_matrix,
)
from stream_er.matching.network import (
    CHANNELS,
    FIELD,
    NORM_FLOOR,
    PAIR,
    SHAPES,
    SUM_LIMIT,
    Network,
    gates_of,
    with_ones,
)
from stream_er.matching.profile import Profile

Weights = dict[str, Array]

_BATCH = 768
_WARM_UP = 0.1  # of the steps
_DECAY, _PROFILE_DECAY = 0.02, 0.02
# So that it cannot know a table by its profile, and recall that table's quirks.
_PROFILE_NOISE = 0.25
# The sign that the weights from each input must keep, or 0 if they are free.
_SIGNS = {
    name: np.array(signs, np.float32)[:, None]
    for name, signs in {
        "field_1": list(FIELD_FEATURES.values()),
        "field_2": [1],
        "pair_1": [1] * 2 * CHANNELS + list(RECORD_FEATURES.values()),
        "pair_2": [1],
        "output": [1],
    }.items()
}


class Task(NamedTuple):
    """Labelled pairs of one table."""

    profile: Profile
    compared: Comparisons
    labels: Array
    weights: Array


class Batch(NamedTuple):
    roles: Array  # the role inputs of its distinct fields
    role_of: Array  # by line of `fields`
    fields: Array
    starts: Array
    records: Array
    tables: Array


class _Pool:
    """All the tasks' pairs in one list."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        roles, role_of, used = [], [], 0
        for task in tasks:
            slots, inverse = np.unique(task.compared.slots, return_inverse=True)
            roles.append(task.profile.role_inputs()[slots])
            role_of.append(inverse + used)
            used += len(slots)
        self._roles, self._role_of = np.concatenate(roles), np.concatenate(role_of)
        self._fields = np.concatenate([as_matrix(task.compared.fields) for task in tasks])
        self._records = np.concatenate([as_matrix(task.compared.records) for task in tasks])
        self._counts = np.concatenate([np.diff(task.compared.starts) for task in tasks])
        self._starts = np.cumsum(self._counts) - self._counts
        self._tables = np.stack([task.profile.table for task in tasks])
        self._task_of = np.repeat(np.arange(len(tasks)), [len(task.labels) for task in tasks])

    def batch(self, pairs: Array) -> Batch:
        starts = np.append(0, np.cumsum(self._counts[pairs]))
        lines = np.repeat(self._starts[pairs] - starts[:-1], self._counts[pairs])
        lines += np.arange(len(lines))
        roles, role_of = np.unique(self._role_of[lines], return_inverse=True)
        tables = self._tables[self._task_of[pairs]]
        fields = self._fields.take(lines, axis=0)
        return Batch(self._roles[roles], role_of, fields, starts, self._records[pairs], tables)


def new_network(seed: int) -> Network:
    random, weights = np.random.default_rng(seed), {}
    for name, shape in SHAPES.items():
        drawn = random.uniform(-1, 1, shape) / np.sqrt(shape[0])
        if name in _SIGNS:  # sparse, or units with weights of one sign would all start alike
            signed = 1.5 * np.abs(drawn) * _SIGNS[name] * (random.random(shape) < 0.4)
            drawn = np.where(_SIGNS[name] == 0, drawn, signed)
        weights[name] = (drawn * (0.3 if name in ("role_2", "table_2") else 1)).astype(np.float32)
    typical = 0.15 + 0.5 * (_SIGNS["field_1"][:, 0] > 0)
    weights["role_2"][-1, :FIELD] = -typical @ weights["field_1"]
    return Network(weights)


def fit_network(
    start: Network, tasks: Sequence[Task], steps: int, rate: float, seed: int = 0
) -> Network:
    pool, random = _Pool(tasks), np.random.default_rng(seed)
    labels = np.concatenate([task.labels for task in tasks])
    # Half of each pair's weight goes into how often it is drawn, and half into its loss.
    roots = np.sqrt(np.concatenate([task.weights for task in tasks]), dtype=float)
    bounds, factors = np.cumsum(roots), roots * roots.sum() / (roots @ roots) / _BATCH
    weights = {name: array.copy() for name, array in start.weights.items()}
    means, squares = ({name: np.zeros_like(a) for name, a in weights.items()} for _ in range(2))
    for step in range(1, steps + 1):
        pairs = np.searchsorted(bounds, np.sort(random.random(_BATCH)) * bounds[-1])
        batch = pool.batch(pairs)
        for profile in (batch.roles, batch.tables):
            noise = random.random(profile.shape, np.float32) - 0.5
            profile += noise * (profile != 0) * (_PROFILE_NOISE * 12**0.5)
        slopes = gradients(weights, batch, labels[pairs], factors[pairs])[1]
        length = max(1.0, sum(float((slope**2).sum()) for slope in slopes.values()) ** 0.5)
        pace = rate * min(step / steps / _WARM_UP, (1 - step / steps) / (1 - _WARM_UP))
        for name, array in weights.items():
            means[name] += 0.1 * (slopes[name] / length - means[name])
            squares[name] += 0.01 * ((slopes[name] / length) ** 2 - squares[name])
            decay = _DECAY if name in _SIGNS else _PROFILE_DECAY
            spread = np.sqrt(squares[name] / (1 - 0.99**step)) + 1e-8
            array -= pace * (means[name] / (1 - 0.9**step) / spread + decay * array)
            if name in _SIGNS:
                array *= array * _SIGNS[name] >= 0
    return Network(weights)


def _passing(sums: Array) -> Array:
    """Which units pass their sum on: the first half if positive, and the rest if negative."""
    return (sums > 0) == (np.arange(sums.shape[1]) < sums.shape[1] // 2)


def gradients(w: Weights, batch: Batch, labels: Array, factors: Array) -> tuple[Array, Weights]:
    """The log-odds as `Reader` gives them, and the slopes of the log loss times `factors`."""
    lines, ones = np.arange(len(batch.fields) + 1), np.ones(len(batch.fields), batch.fields.dtype)
    by_pair = csr_array((ones, lines[:-1], batch.starts), (len(labels), len(ones)))
    by_role = csc_array((ones, batch.role_of, lines), (len(batch.roles), len(ones)))

    role_in, table_in = with_ones(batch.roles), with_ones(batch.tables)
    role_hidden = with_ones(np.maximum(role_in @ w["role_1"], 0))
    table_hidden = with_ones(np.maximum(table_in @ w["table_1"], 0))
    role, table = role_hidden @ w["role_2"], table_hidden @ w["table_2"]
    role_gates = gates_of(role, batch.roles)
    gates = role_gates.take(batch.role_of, axis=0)

    def layer(inputs: Array, name: str, biases: Array) -> tuple[Array, Array]:
        sums = inputs @ w[name]
        sums += biases
        passing = _passing(sums)
        sums *= passing
        return sums, passing

    field_1, passing_1 = layer(batch.fields, "field_1", role[:, :FIELD][batch.role_of])
    field_2, passing_2 = layer(field_1, "field_2", role[:, FIELD:-CHANNELS][batch.role_of])
    gated = field_2 * gates
    total, squares = by_pair @ gated, by_pair @ (gated * np.abs(gated))
    damping, norm = 1 + np.abs(total) / SUM_LIMIT, np.sqrt(np.abs(squares) + NORM_FLOOR)
    pooled = np.hstack([total / damping, squares / norm, batch.records])
    pair_1, passing_3 = layer(pooled, "pair_1", table[:, :PAIR])
    pair_2, passing_4 = layer(pair_1, "pair_2", table[:, PAIR:-1])
    log_odds = pair_2 @ w["output"] + table[:, -1:]

    # Backwards. `at_x` is the slope of the loss at layer x's sums.
    chances = (1 + np.tanh(log_odds / 2)) / 2
    at_output = ((chances - labels[:, None]) * factors[:, None]).astype(log_odds.dtype)
    at_pair_2 = at_output @ w["output"].T * passing_4
    at_pair_1 = at_pair_2 @ w["pair_2"].T * passing_3
    at_pooled = at_pair_1 @ w["pair_1"][: 2 * CHANNELS].T
    at_total = at_pooled[:, :CHANNELS] / damping**2
    at_squares = at_pooled[:, CHANNELS:] * (np.abs(squares) + 2 * NORM_FLOOR) / norm**3
    counts = np.diff(batch.starts)
    at_gated = np.repeat(at_total, counts, 0) + np.repeat(at_squares, counts, 0) * np.abs(gated)
    at_field_2 = at_gated * gates * passing_2
    at_field_1 = at_field_2 @ w["field_2"].T * passing_1
    at_gates = by_role @ (at_gated * field_2) * role_gates * (1 - role_gates / 2)
    at_role = np.hstack([by_role @ at_field_1, by_role @ at_field_2, at_gates])
    at_table = np.hstack([at_pair_1, at_pair_2, at_output])
    return log_odds[:, 0], {
        "role_1": role_in.T @ (at_role @ w["role_2"][:-1].T * (role_hidden[:, :-1] > 0)),
        "role_2": role_hidden.T @ at_role,
        "table_1": table_in.T @ (at_table @ w["table_2"][:-1].T * (table_hidden[:, :-1] > 0)),
        "table_2": table_hidden.T @ at_table,
        "field_1": batch.fields.T @ at_field_1,
        "field_2": field_1.T @ at_field_2,
        "pair_1": pooled.T @ at_pair_1,
        "pair_2": pair_1.T @ at_pair_2,
        "output": pair_2.T @ at_output,
    }
