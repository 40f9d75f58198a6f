"""LSH bands: keys made from groups of MinHash signatures, or of projections."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_er.encoding import Encoded
from stream_er.encoding.grams import Grams
from stream_er.kernels import Array, combine, kernel
from stream_er.matching.blocking.minhash import minhash_signatures
from stream_er.matching.blocking.projections import Projections
from stream_er.settings.sections import BlockingSettings

_SIMILARITY, _PERMUTATIONS = 0.2, 32  # unless set, records collide from about this Jaccard upwards
_PROJECTION_BANDS = 32
_PROJECTION_ROWS = {"grams": 12, "embedding": 20}  # embeddings crowd together more
_DEFAULT = BlockingSettings()


@dataclass(frozen=True)
class Bands:
    """The hashes and how they are grouped. A bundle keeps them, so keys never drift."""

    permutations: Array  # multipliers, and below them offsets
    rows: int  # signature entries in one band
    projections: Projections | None = None  # in place of the permutations

    @classmethod
    def choose(cls, settings: BlockingSettings = _DEFAULT) -> Self:
        if settings.family == "minhash":
            from datasketch import MinHash, MinHashLSH

            usual = MinHashLSH(threshold=_SIMILARITY, num_perm=_PERMUTATIONS)
            rows = settings.rows or int(usual.r)
            drawn = MinHash(num_perm=(settings.bands or usual.b) * rows, scheme="affine32")
            return cls(np.array(drawn.permutations, np.uint32), rows)
        rows = settings.rows or _PROJECTION_ROWS[settings.vector]
        count = (settings.bands or _PROJECTION_BANDS) * rows
        width = settings.width if settings.family == "bucketed_projection" else None
        projections = Projections.draw(count, settings.vector, width)
        return cls(np.zeros((2, 0), np.uint32), rows, projections)

    @property
    def hash_count(self) -> int:
        return self.projections.offsets.size if self.projections else self.permutations.size // 2

    @property
    def count(self) -> int:
        return self.hash_count // self.rows

    def keys(self, encoded: Encoded, rows: Array, gram_rarity: Array, grams: Grams) -> Array:
        """For each row, one key a band. `grams` is room to work in."""
        if self.projections:
            signatures = self.projections.signatures(encoded, rows, gram_rarity, grams)
        else:
            signatures = minhash_signatures(encoded, rows, gram_rarity, grams, self.permutations)
        return _band_keys(signatures, self.rows)


@kernel
def _band_keys(signatures: Array, band: int) -> Array:
    keys = np.empty((len(signatures), signatures.shape[1] // band), np.uint32)
    for line in range(len(keys)):
        for b in range(keys.shape[1]):
            key = b
            for i in range(b * band, (b + 1) * band):
                key = combine(key, signatures[line, i])
            keys[line, b] = max(key, 1)  # zero would end the row's keys
    return keys
