"""The LSH tables: for each key, the rows that have it, oldest first.

They depend only on which records are in them and in what order, so tables restored from the
store give the same candidates as those that were built as the records came.
"""

from typing import NamedTuple

import numpy as np

from stream_er.kernels import Array, bit_count, kernel, leaf, next_length

# With one member, `start` is that row. With more, it is where they lie in `postings`.
BUCKET = np.dtype([("key", "u4"), ("size", "i4"), ("start", "u4")])
_MAX_LOAD = 0.75
_NEW_KEYS_SHARE = 0.8  # later rows bring fewer new keys than the first did

# Places in `Tables.counts`.
_BUCKETS_USED, POSTINGS_USED, FILED = range(3)


class Tables(NamedTuple):
    buckets: Array  # open addressing; a key of zero marks a free place
    postings: Array
    counts: Array
    # Postings are given out in blocks, whose lengths are powers of two. By that power, the first
    # block that no bucket has, or zero. Each holds the start of the next.
    spare: Array


def empty_tables() -> Tables:
    counts, spare = np.array([0, 1, 0]), np.zeros(32, np.int64)
    return Tables(np.zeros(1024, BUCKET), np.zeros(1024, np.int32), counts, spare)


def with_buckets_for(tables: Tables, key_count: int, outlook: float = 1.0) -> Tables:
    needed = int((tables.counts[_BUCKETS_USED] + key_count) / _MAX_LOAD) + 1
    if needed <= len(tables.buckets):
        return tables
    size = next_length(len(tables.buckets), needed, outlook * _NEW_KEYS_SHARE)
    return rehashed(tables, size)


def rehashed(tables: Tables, size: int) -> Tables:
    """With that many places for buckets, and none that is empty."""
    fresh = tables._replace(buckets=np.zeros(size, BUCKET))
    _rehash(tables.buckets, fresh)
    return fresh


@kernel
def _rehash(old: Array, tables: Tables) -> None:
    tables.counts[_BUCKETS_USED] = 0
    for bucket in old:
        if bucket.size > 0:
            tables.buckets[place_of(tables.buckets, bucket.key)] = bucket
            tables.counts[_BUCKETS_USED] += 1


@leaf
def home_of(buckets: Array, key: int) -> int:
    return ((key * 0x9E3779B1 & 0xFFFFFFFF) * len(buckets)) >> 32


@leaf
def place_of(buckets: Array, key: int) -> int:
    """Where the key's bucket is, or the free place where it would go."""
    at = home_of(buckets, key)
    while buckets[at].key != key and buckets[at].key != 0:
        at = at + 1 if at + 1 < len(buckets) else 0
    return at


@leaf
def member(tables: Tables, place: int, index: int) -> int:
    bucket = tables.buckets[place]
    return np.int64(bucket.start if bucket.size == 1 else tables.postings[bucket.start + index])  # type: ignore[return-value]


@leaf
def file_row(tables: Tables, row: int, keys: Array, places: Array) -> bool:
    """Add a row, or return False if `postings` may lack room.

    `places` are where `place_of` last found the keys.
    """
    needed = tables.counts[POSTINGS_USED]
    for i in range(len(keys)):
        needed += 2 * tables.buckets[places[i]].size + 2
    if needed > len(tables.postings):
        return False
    for i in range(len(keys)):
        _insert(tables, places[i], keys[i], row)
    tables.counts[FILED] += len(keys) > 0
    return True


@leaf
def _insert(tables: Tables, place: int, key: int, row: int) -> None:
    if tables.buckets[place].key != key and tables.buckets[place].key != 0:
        place = place_of(tables.buckets, key)  # another of the row's keys has taken the place
    bucket = tables.buckets[place]
    if bucket.key == 0:
        bucket.key = key
        tables.counts[_BUCKETS_USED] += 1
    size = bucket.size
    if size == 0:
        bucket.start = row
    else:
        index = size if member(tables, place, size - 1) < row else _index_of(tables, place, row)
        if index < size and member(tables, place, index) == row:
            return
        if size & (size - 1) == 0:
            _move_to_larger_block(tables, place)
        later = tables.postings[bucket.start + index : bucket.start + size + 1]
        for i in range(len(later) - 1, 0, -1):
            later[np.uint64(i)] = later[np.uint64(i - 1)]  # unsigned, or it is not vectorised
        later[0] = row
    bucket.size += 1


@leaf
def _index_of(tables: Tables, place: int, row: int) -> int:
    """How many of a bucket's members are older than the row."""
    low, high = 0, tables.buckets[place].size + 0
    while low < high:
        middle = (low + high) // 2
        if member(tables, place, middle) < row:
            low = middle + 1
        else:
            high = middle
    return low


@leaf
def _move_to_larger_block(tables: Tables, place: int) -> None:
    bucket = tables.buckets[place]
    power = bit_count(bucket.size - 1)
    start = _take_spare(tables, power + 1)
    if not start:
        start = tables.counts[POSTINGS_USED]
        tables.counts[POSTINGS_USED] += 2 * bucket.size
    for i in range(bucket.size):
        tables.postings[start + i] = member(tables, place, i)
    if power:
        _give_back(tables, power, bucket.start)
    bucket.start = start


@leaf
def _move_to_smaller_block(tables: Tables, place: int) -> None:
    """Or a bucket that shrinks and grows by turns would take a new block each time."""
    bucket = tables.buckets[place]
    power, old = bit_count(bucket.size - 1), bucket.start + 0
    if not power:
        bucket.start = tables.postings[old]
    elif tables.spare[power]:
        start = _take_spare(tables, power)
        for i in range(bucket.size):
            tables.postings[start + i] = tables.postings[old + i]
        bucket.start = start
    else:
        _give_back(tables, power, old + bucket.size)
        return
    _give_back(tables, power + 1, old)


@leaf
def _take_spare(tables: Tables, power: int) -> int:
    start = tables.spare[power]
    if start:
        tables.spare[power] = tables.postings[start]
    return start


@leaf
def _give_back(tables: Tables, power: int, start: int) -> None:
    tables.postings[start], tables.spare[power] = tables.spare[power], start


@leaf
def remove_row(tables: Tables, row: int, places: Array) -> None:
    """`places` are those of the row's keys."""
    tables.counts[FILED] -= len(places) > 0
    for place in places:
        bucket, index = tables.buckets[place], _index_of(tables, place, row)
        if index == bucket.size or member(tables, place, index) != row:
            continue  # two of its keys are equal
        if bucket.size > 1:
            later = tables.postings[bucket.start + index : bucket.start + bucket.size]
            for i in range(len(later) - 1):
                later[np.uint64(i)] = later[np.uint64(i + 1)]
        bucket.size -= 1
        if bucket.size > 0 and bucket.size & (bucket.size - 1) == 0:
            _move_to_smaller_block(tables, place)
