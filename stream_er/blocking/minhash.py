"""MinHash signatures, bit for bit those of datasketch, for a whole batch at compiled speed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_er.encoding import Encoded
from stream_er.encoding.grams import Grams, read_grams
from stream_er.kernels import Array, combine, kernel, leaf, mix

_GRAM_COPIES = 4  # a gram enters the signature up to this often, by its weight


@dataclass(frozen=True)
class Bands:
    """The permutations and how they are grouped. A bundle keeps them, so keys never drift."""

    permutations: Array  # multipliers, and below them offsets
    rows: int  # signature entries in one band

    @classmethod
    def choose(cls, similarity: float = 0.2, permutations: int = 32) -> Self:
        """Bands in which records collide from about this Jaccard similarity upwards."""
        from datasketch import MinHash, MinHashLSH

        shape = MinHashLSH(threshold=similarity, num_perm=permutations)
        drawn = MinHash(num_perm=shape.b * shape.r, scheme="affine32").permutations
        return cls(np.array(drawn, np.uint32), int(shape.r))

    def keys(self, encoded: Encoded, rows: Array, gram_rarity: Array, grams: Grams) -> Array:
        """For each row, one key a band. `grams` is room to work in."""
        return _band_keys(encoded, rows, gram_rarity, self.permutations, self.rows, grams)


@kernel
def _band_keys(
    encoded: Encoded, rows: Array, gram_rarity: Array, permutations: Array, band: int, grams: Grams
) -> Array:
    signature = np.empty(permutations.shape[1], np.uint32)
    keys = np.zeros((len(rows), len(signature) // band), np.uint32)
    for line, row in enumerate(rows):
        read_grams(encoded, row, gram_rarity, grams)
        _sign(grams, permutations, signature)
        for b in range(keys.shape[1]):
            key = b
            for i in range(b * band, (b + 1) * band):
                key = combine(key, signature[i])
            keys[line, b] = key
    return keys


@leaf
def _sign(grams: Grams, permutations: Array, signature: Array) -> None:
    for i in range(len(signature)):
        signature[i] = 0xFFFFFFFF
    for i in range(grams.size[0]):
        gram = grams.listed[i]
        for copy in range(int(grams.weights[gram] * _GRAM_COPIES + 0.5)):
            add_to_signature(signature, permutations, gram * _GRAM_COPIES + copy)


@leaf
def add_to_signature(signature: Array, permutations: Array, item: int) -> None:
    mixed = np.uint32(mix(item))
    for i in range(len(signature)):
        permuted = np.uint32(np.uint32(permutations[0, i] * mixed) + permutations[1, i])
        signature[i] = min(signature[i], permuted)
