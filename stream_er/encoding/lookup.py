"""Finding a 32-bit hash in a sorted array, in one or two memory reads."""

from typing import NamedTuple

import numpy as np

from stream_er.kernels import Array, leaf


class Lookup(NamedTuple):
    hashes: Array
    starts: Array  # where each equal slice of the hash range begins in `hashes`


def lookup_of(sorted_hashes: Array) -> Lookup:
    slices = len(sorted_hashes) + 1
    slice_of = (sorted_hashes.astype(np.int64) * slices) >> 32
    starts = np.searchsorted(slice_of, np.arange(slices + 1)).astype(np.int32)
    return Lookup(np.array(sorted_hashes, np.uint32), starts)


@leaf
def position(lookup: Lookup, wanted: int) -> int:
    """The index of a hash, or -1."""
    part = (np.int64(wanted) * (len(lookup.starts) - 1)) >> 32
    for at in range(lookup.starts[part], lookup.starts[part + 1]):
        if lookup.hashes[at] == wanted:
            return at
    return -1
