"""A small neural network that reads any number of fields, and gives a pair's log-odds.

    field's profile ── role layers ──┐ biases and gates
    field's features ── field layers ┴─ pooled over fields ─┐
    the records' features ──────────────────────────────────┴─ pair layers ─ log-odds
    table's profile ── table layers ─────────────────────────────┘ biases

It is monotone: more alike never scores lower, also in data unlike any that it has seen. For that,
the weights after a feature keep their sign. Half of each layer's units pass only positive numbers
and half only negative ones, so that it can still bend both ways. The profile is free of this.
`training.descent` fits it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream_er.kernels import Array, add_product, kernel, leaf
from stream_er.matching.comparison.features import (
    FIELD_FEATURES,
    RECORD_FEATURES,
    Comparisons,
    as_matrix,
)
from stream_er.matching.profile import IS_IDLE, ROLE_INPUTS, TABLE_MEASURES, Profile

# The widths of the layers. Those that run for each pair are multiples of `kernels.LANES`.
ROLE, TABLE, FIELD, CHANNELS, PAIR, LAST = 48, 16, 32, 16, 48, 16
POOLED = 2 * CHANNELS + len(RECORD_FEATURES)
SUM_LIMIT = 8  # that a sum over fields approaches, however wide the table
NORM_FLOOR = 0.01  # keeps a square root's slope finite

# A layer whose inputs are not given a bias by another has its own, as its last line.
SHAPES = {
    "role_1": (ROLE_INPUTS + 1, ROLE),
    "role_2": (ROLE + 1, FIELD + 2 * CHANNELS),
    "table_1": (len(TABLE_MEASURES) + 1, TABLE),
    "table_2": (TABLE + 1, PAIR + LAST + 1),
    "field_1": (len(FIELD_FEATURES), FIELD),
    "field_2": (FIELD, CHANNELS),
    "pair_1": (POOLED, PAIR),
    "pair_2": (PAIR, LAST),
    "output": (LAST, 1),
}


def with_ones(inputs: Array) -> Array:
    return np.hstack([inputs, np.ones((len(inputs), 1), inputs.dtype)])


def gates_of(roles: Array, role_inputs: Array) -> Array:
    """From 0 to 2, by the role layers' output. An idle field's are shut."""
    return (1 + np.tanh(roles[:, -CHANNELS:] / 2)) * (role_inputs[:, [IS_IDLE]] == 0)


class _Layers(NamedTuple):
    """A network for one table, with the profile's part worked out."""

    roles: Array  # by slot: biases for the two field layers, then the gates
    table: Array  # biases for the two pair layers and the output
    field_1: Array
    field_2: Array
    pair_1: Array
    pair_2: Array
    output: Array


@dataclass(frozen=True)
class Network:
    weights: dict[str, Array]  # as in `SHAPES`

    def shifted(self, log_odds: float) -> "Network":
        """The network that gives this much more for every pair."""
        last = self.weights["table_2"].copy()
        last[-1, -1] += log_odds
        return Network(self.weights | {"table_2": last})

    def for_table(self, profile: Profile) -> "Reader":
        def two_layers(name: str, inputs: Array) -> Array:
            # In double precision, so that how a machine's BLAS rounds is lost in the cast below.
            hidden = with_ones(inputs.astype(float)) @ self.weights[f"{name}_1"]
            return with_ones(hidden.clip(0)) @ self.weights[f"{name}_2"]

        inputs = profile.role_inputs()
        roles, table = two_layers("role", inputs), two_layers("table", profile.table[None])
        roles[:, -CHANNELS:] = gates_of(roles, inputs)
        rest = (self.weights[name] for name in _Layers._fields[2:])
        return Reader(_Layers(roles.astype(np.float32), table[0].astype(np.float32), *rest))


@dataclass(frozen=True)
class Reader:
    layers: _Layers

    def log_odds(self, compared: Comparisons, pairs: Array) -> Array:
        """Of the pairs at these places."""
        records, fields = as_matrix(compared.records), as_matrix(compared.fields)
        return _evaluate(self.layers, records, fields, compared.slots, compared.starts, pairs)


@kernel
def _evaluate(
    layers: _Layers, records: Array, fields: Array, slots: Array, starts: Array, pairs: Array
) -> Array:
    found = np.empty(len(pairs))
    room = np.empty((3, max(POOLED, PAIR)), np.float32)
    for line, pair in enumerate(pairs):
        found[line] = _evaluate_one(
            layers, records[pair], fields, slots, starts[pair], starts[pair + 1], room
        )
    return found


@leaf
def _evaluate_one(
    layers: _Layers, record: Array, fields: Array, slots: Array, start: int, end: int, room: Array
) -> float:
    first, second, pooled = room[0], room[1], room[2]
    for c in range(2 * CHANNELS):
        pooled[c] = 0
    for at in range(start, end):
        role = layers.roles[slots[at]]
        _layer(fields[at], layers.field_1, role, first)
        _layer(first, layers.field_2, role[FIELD:], second)
        gates = role[FIELD + CHANNELS :]
        for c in range(len(gates)):
            gated = second[c] * gates[c]
            pooled[c] += gated
            pooled[CHANNELS + c] += gated * abs(gated)
    for c in range(CHANNELS):
        pooled[c] /= 1 + abs(pooled[c]) / np.float32(SUM_LIMIT)
        pooled[CHANNELS + c] /= np.sqrt(abs(pooled[CHANNELS + c]) + np.float32(NORM_FLOOR))
    for i in range(len(record)):
        pooled[2 * CHANNELS + i] = record[i]
    _layer(pooled, layers.pair_1, layers.table, first)
    _layer(first, layers.pair_2, layers.table[PAIR:], second)
    total = layers.table[-1]
    for i in range(LAST):
        total += second[i] * layers.output[i, 0]
    return total


@leaf
def _layer(inputs: Array, weights: Array, biases: Array, out: Array) -> None:
    width, zero = weights.shape[1], np.float32(0)
    for i in range(width):
        out[i] = biases[i]
    add_product(inputs, weights, out)
    for i in range(width):
        out[i] = max(out[i], zero) if i < width // 2 else min(out[i], zero)
