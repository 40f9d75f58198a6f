import numba
import numpy as np
import pytest
from datasketch import MinHash

from stream_er.matching.blocking import Bands
from stream_er.matching.blocking.minhash import add_to_signature


@numba.njit
def sign(permutations, items):
    signature = np.full(permutations.shape[1], 0xFFFFFFFF, np.uint32)
    for item in items:
        add_to_signature(signature, permutations, item)
    return signature


@pytest.mark.parametrize("count", [0, 1, 7, 500])
def test_signatures_are_those_of_datasketch_bit_for_bit(count):
    permutations = Bands.choose().permutations
    random_items = np.random.default_rng(count).integers(2**32, size=count)
    for items in (random_items, np.append(random_items, [0, 2**32 - 1])):
        expected = MinHash(permutations.shape[1], scheme="affine32", hashfunc=lambda item: item)
        for item in items.tolist():
            expected.update(item)
        assert sign(permutations, items).tolist() == expected.hashvalues.tolist()
