"""Random projections of a record's vector: their signs, or the intervals in which they fall."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_er.encoding import Encoded
from stream_er.encoding.grams import Grams, read_grams
from stream_er.encoding.layout import DIMENSIONS
from stream_er.kernels import Array, kernel, leaf
from stream_er.settings.sections import HashedVector

# A direction for each hash would have a number for each gram, and fill a bundle. They share a pool
# instead: each coordinate reads a run of it, so one direction's numbers are still independent.
POOL = 2**16  # more than there are grams
_STRIDE = 40503  # odd, and the pool's golden section: runs start at distinct, scattered places


@dataclass(frozen=True)
class Projections:
    vector: HashedVector  # it is scaled to length 1
    normals: Array  # the pool, and room for its last run
    offsets: Array  # for each hash, as a share of the width
    width: float | None  # of an interval. With none, only the sign counts

    @classmethod
    def draw(cls, count: int, vector: HashedVector, width: float | None) -> Self:
        dice = np.random.default_rng(0)
        normals = dice.standard_normal(POOL + count, np.float32)
        return cls(vector, normals, dice.random(count, np.float32), width)

    def signatures(self, encoded: Encoded, rows: Array, gram_rarity: Array, grams: Grams) -> Array:
        of_grams, width = self.vector == "grams", float(self.width or 0)
        return _signatures(
            encoded, rows, gram_rarity, grams, of_grams, self.normals, self.offsets, width
        )


@kernel
def _signatures(
    encoded: Encoded,
    rows: Array,
    gram_rarity: Array,
    grams: Grams,
    of_grams: bool,
    normals: Array,
    offsets: Array,
    width: float,
) -> Array:
    signatures = np.empty((len(rows), len(offsets)), np.uint32)
    projected = np.empty(len(offsets), np.float32)
    for line, row in enumerate(rows):
        record, squares = encoded.records[row], 0.0
        projected[:] = 0
        if of_grams:
            squares = read_grams(encoded, row, gram_rarity, grams)
            for gram in grams.listed[: grams.size[0]]:
                _add(projected, normals, gram, grams.weights[gram])
        else:
            for d in range(DIMENSIONS):
                weight = 1.0 * record.embedding[d]
                squares += weight * weight
                _add(projected, normals, d, weight)
        if squares == 0:  # such records are not alike, and must not share a bucket
            signatures[line] = record.hash
        elif width == 0:
            for i in range(len(offsets)):
                signatures[line, i] = projected[i] > 0
        else:
            scale = 1 / (np.sqrt(squares) * width)
            for i in range(len(offsets)):
                signatures[line, i] = np.int32(np.floor(projected[i] * scale + offsets[i]))
    return signatures


@leaf
def _add(projected: Array, normals: Array, coordinate: int, weight: float) -> None:
    run = normals[coordinate * _STRIDE % POOL :]
    for i in range(len(projected)):
        projected[i] += np.float32(weight) * run[i]
