"""MinHash signatures, bit for bit those of datasketch, for a whole batch at compiled speed."""

import numpy as np

from stream_er.encoding import Encoded
from stream_er.encoding.grams import Grams, read_grams
from stream_er.kernels import Array, kernel, leaf, mix

_GRAM_COPIES = 4  # a gram enters the signature up to this often, by its weight


@kernel
def minhash_signatures(
    encoded: Encoded, rows: Array, gram_rarity: Array, grams: Grams, permutations: Array
) -> Array:
    signatures = np.empty((len(rows), permutations.shape[1]), np.uint32)
    for line, row in enumerate(rows):
        read_grams(encoded, row, gram_rarity, grams)
        _sign(grams, permutations, signatures[line])
    return signatures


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
