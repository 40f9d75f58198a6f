"""A trained Siamese network as plain arrays.

Its layers are plain loops. A matrix library rounds differently for batches of different sizes,
and a record's embedding must not depend on its batch.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stream_er.encoding.embedding import EMBEDDING_LENGTH
from stream_er.encoding.layout import DIMENSIONS, Encoded
from stream_er.encoding.siamese.terms import CATEGORY, GRAM_BUCKETS, Terms
from stream_er.encoding.siamese.towers import MAX_FIELDS, Towers
from stream_er.kernels import Array, kernel, leaf

HIDDEN = 64
SHORTEST = 1e-6  # a shorter vector is not stretched to unit length
_CHUNK = 512  # records whose towers' outputs are held at once


class Blocks(NamedTuple):
    """Residual blocks: each adds relu(x @ inner + bias) @ outer to x, and scales to unit length.

    There is one for each tower, and a last one for the towers combined.
    """

    inner: Array
    bias: Array
    outer: Array


@dataclass(frozen=True)
class SiameseEmbedding:
    towers: Towers
    table: Array  # a vector for each term
    blocks: Blocks
    mixing: Array  # the layer over the towers' concatenated outputs, a matrix for each tower
    weights: Array  # scale each tower's output; calibration changes only these

    def embed(self, encoded: Encoded) -> None:
        """Fill in each record's embedding, scaled to `EMBEDDING_LENGTH`."""
        for start in range(0, len(encoded.records), _CHUNK):
            chunk = encoded._replace(records=encoded.records[start : start + _CHUNK])
            vectors = self.combine(self.tower_outputs(chunk))
            chunk.records["embedding"] = np.rint(vectors * EMBEDDING_LENGTH)

    def tower_outputs(self, encoded: Encoded) -> Array:
        """By record and tower, a unit vector, or zeros if the tower had nothing to read."""
        outputs = np.zeros((len(encoded.records), len(self.towers), DIMENSIONS), np.float32)
        _run_towers(self.towers.read(encoded), self._table, self.blocks, outputs)
        return outputs

    def combine(self, outputs: Array) -> Array:
        """A unit vector for each record's tower outputs, or zeros if it has none."""
        return _combine(outputs, self.mixing * self.weights[:, None, None], self.blocks)

    @cached_property
    def _table(self) -> Array:
        return self.table.astype(np.float32)

    def is_sound(self) -> bool:
        """Whether the kernels, which do not check bounds, can be given these arrays."""
        towers, count = self.towers, len(self.towers)
        expected: list[tuple[Any, ...]] = [
            (towers.fields, "u4", min(count - 1, MAX_FIELDS)),
            (towers.types, "u1", count),
            (towers.centres, "f4", count),
            (towers.spreads, "f4", count),
            (towers.categories, "u4", towers.categories.size),
            (towers.gram_rarity, "f4", GRAM_BUCKETS),
            (self.table, "f2", towers.table_length, DIMENSIONS),
            (self.blocks.inner, "f4", count + 1, DIMENSIONS, HIDDEN),
            (self.blocks.bias, "f4", count + 1, HIDDEN),
            (self.blocks.outer, "f4", count + 1, HIDDEN, DIMENSIONS),
            (self.mixing, "f4", count, DIMENSIONS, DIMENSIONS),
            (self.weights, "f4", count),
        ]
        return bool(
            all(
                array.dtype == dtype and list(array.shape) == shape and np.isfinite(array).all()
                for array, dtype, *shape in expected
            )
            and all((each[:-1] < each[1:]).all() for each in (towers.fields, towers.categories))
            and (towers.types <= CATEGORY).all()
            and (towers.spreads > 0).all()
        )


@kernel
def _run_towers(terms: Terms, table: Array, blocks: Blocks, outputs: Array) -> None:
    slots, hidden = outputs.reshape(-1, DIMENSIONS), np.empty(HIDDEN, np.float32)
    for i in range(len(terms.slots)):
        total, vector, weight = slots[terms.slots[i]], table[terms.table_rows[i]], terms.weights[i]
        for d in range(len(total)):
            total[d] += weight * vector[d]
    for slot in range(len(slots)):
        _run_block(slots[slot], blocks, slot % outputs.shape[1], hidden)


@kernel
def _combine(outputs: Array, mixing: Array, blocks: Blocks) -> Array:
    vectors, hidden = np.zeros((len(outputs), DIMENSIONS), np.float32), np.empty(HIDDEN, np.float32)
    for row in range(len(outputs)):
        for tower in range(len(mixing)):
            _add_product(vectors[row], outputs[row, tower], mixing[tower])
        _run_block(vectors[row], blocks, len(mixing), hidden)
    return vectors


@leaf
def _run_block(vector: Array, blocks: Blocks, block: int, hidden: Array) -> None:
    if _length(vector) == 0:
        return
    for h in range(HIDDEN):
        hidden[h] = blocks.bias[block, h]
    _add_product(hidden, vector, blocks.inner[block])
    for h in range(HIDDEN):
        hidden[h] = max(hidden[h], np.float32(0))
    _add_product(vector, hidden, blocks.outer[block])
    scale = np.float32(1 / max(_length(vector), SHORTEST))
    for d in range(DIMENSIONS):
        vector[d] *= scale


@leaf
def _add_product(total: Array, vector: Array, matrix: Array) -> None:
    """Four rows at a time, so that `total` is read and written a quarter as often."""
    for i in range(0, len(vector), 4):
        a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        for j in range(len(total)):
            total[j] += (
                a * matrix[i, j]
                + b * matrix[i + 1, j]
                + c * matrix[i + 2, j]
                + d * matrix[i + 3, j]
            )


@leaf
def _length(vector: Array) -> float:
    squares = 0.0
    for d in range(DIMENSIONS):
        squares += vector[d] * vector[d]
    return np.sqrt(squares)
