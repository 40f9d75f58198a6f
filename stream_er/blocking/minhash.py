"""MinHash signatures, bit for bit those of datasketch, for a whole batch at compiled speed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_er.kernels import Array, leaf, mix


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


@leaf
def add_to_signature(signature: Array, permutations: Array, item: int) -> None:
    mixed = np.uint32(mix(item))
    for i in range(len(signature)):
        permuted = np.uint32(np.uint32(permutations[0, i] * mixed) + permutations[1, i])
        signature[i] = min(signature[i], permuted)
