"""The LSH tables: for each key, the rows that have it, oldest first.

They depend only on which records are in them and in what order, so tables restored from the
store give the same candidates as those that were built as the records came.
"""

from typing import NamedTuple

import numpy as np

from stream_er.kernels import Array, kernel, leaf, mix

# With one member, `start` is that row. With more, it is where they lie in `postings`.
BUCKET = np.dtype([("key", "u4"), ("size", "i4"), ("start", "u4")])
_MAX_LOAD = 0.7


class Tables(NamedTuple):
    buckets: Array  # open addressing; a key of zero marks a free place
    postings: Array
    used: Array  # how many buckets, and how many postings


def empty_tables() -> Tables:
    return Tables(np.zeros(1024, BUCKET), np.zeros(1024, np.int32), np.zeros(2, np.int64))


def with_buckets_for(tables: Tables, key_count: int) -> Tables:
    size = len(tables.buckets)
    while tables.used[0] + key_count > size * _MAX_LOAD:
        size *= 2
    if size == len(tables.buckets):
        return tables
    grown = tables._replace(buckets=np.zeros(size, BUCKET))
    _rehash(tables.buckets, grown)
    return grown


@kernel
def _rehash(old: Array, tables: Tables) -> None:
    tables.used[0] = 0
    for bucket in old:
        if bucket.size > 0:
            tables.buckets[place_of(tables.buckets, bucket.key)] = bucket
            tables.used[0] += 1


@leaf
def home_of(buckets: Array, key: int) -> int:
    return (mix(key) * len(buckets)) >> 32


@leaf
def place_of(buckets: Array, key: int) -> int:
    """Where the key's bucket is, or the free place where it would go."""
    at = home_of(buckets, key)
    while buckets[at].key != key and buckets[at].key != 0:
        at = (at + 1) & (len(buckets) - 1)
    return at


@leaf
def member(tables: Tables, place: int, index: int) -> int:
    bucket = tables.buckets[place]
    return np.int64(bucket.start if bucket.size == 1 else tables.postings[bucket.start + index])  # type: ignore[return-value]


@leaf
def has_room(tables: Tables, places: Array, count: int) -> bool:
    """Whether `postings` can take one more row in each of these buckets."""
    needed = tables.used[1]
    for i in range(count):
        needed += 2 * tables.buckets[places[i]].size + 2
    return needed <= len(tables.postings)


@leaf
def insert(tables: Tables, place: int, key: int, row: int) -> None:
    """Add a row that is newer than all others. `place` is where `place_of` last found the key."""
    if tables.buckets[place].key != key:
        place = place_of(tables.buckets, key)
    bucket = tables.buckets[place]
    if bucket.key == 0:
        bucket.key = key
        tables.used[0] += 1
    size = bucket.size
    if size == 0:
        bucket.start = row
    elif member(tables, place, size - 1) == row:
        return
    else:
        if size & (size - 1) == 0:  # full, since room is given in powers of two
            start = tables.used[1]
            for i in range(size):
                tables.postings[start + i] = member(tables, place, i)
            bucket.start = start
            tables.used[1] += 2 * size
        tables.postings[bucket.start + size] = row
    bucket.size += 1


@kernel
def remove(tables: Tables, rows: Array, keys: Array) -> None:
    for line, row in enumerate(rows):
        for key in keys[line]:
            bucket = tables.buckets[place_of(tables.buckets, key)]
            if bucket.size == 1 and bucket.start == row:
                bucket.size = 0
            elif bucket.size > 1:
                members = tables.postings[bucket.start : bucket.start + bucket.size]
                kept = 0
                for other in members:
                    members[kept] = other
                    kept += other != row
                bucket.size = kept
                if kept == 1:
                    bucket.start = members[0]
