import random
from bisect import insort
from collections import defaultdict

import numba
import numpy as np
import pytest

from stream_er.encoding import Encoder
from stream_er.kernels import with_room
from stream_er.matching.blocking import Bands
from stream_er.matching.blocking.tables import (
    POSTINGS_USED,
    empty_tables,
    file_row,
    member,
    place_of,
    remove_row,
    with_buckets_for,
)
from stream_er.matching.candidates import Candidates
from stream_er.records import Rules
from stream_er.synthetic import people


@numba.njit
def try_to_file(tables, row, keys):
    places = np.array([place_of(tables.buckets, key) for key in keys])
    return file_row(tables, row, keys, places)


@numba.njit
def remove(tables, row, keys):
    remove_row(tables, row, np.array([place_of(tables.buckets, key) for key in keys]))


@numba.njit
def members(tables, key):
    place = place_of(tables.buckets, key)
    return [member(tables, place, i) for i in range(tables.buckets[place].size)]


def filed(tables, row, keys):
    tables = with_buckets_for(tables, len(keys))
    while not try_to_file(tables, row, keys):
        tables = tables._replace(postings=with_room(tables.postings, len(tables.postings) + 1))
    return tables


def test_tables_hold_what_a_dict_would_as_rows_come_and_go():
    dice, tables, expected, keys_of = random.Random(0), empty_tables(), defaultdict(list), {}
    rows = [*range(3000)]
    for place in range(0, 3000, 7):  # a removal that is undone files an older row
        rows.insert(dice.randrange(place, 3000), rows.pop(place))
    for count, row in enumerate(rows, 1):
        keys = [dice.randrange(1, dice.choice([4, 300, 2**32])) for _ in range(6)]
        keys_of[row] = np.array(keys, np.uint32)
        tables = filed(tables, row, keys_of[row])
        for key in set(keys):
            insort(expected[key], row)
        if dice.random() < 0.45:
            gone = dice.choice(list(keys_of))
            remove(tables, gone, keys_of[gone])
            for key in set(keys_of.pop(gone).tolist()):
                expected[key].remove(gone)
        if count % 500 == 0:
            assert {key: members(tables, key) for key in expected} == expected


@pytest.mark.parametrize("size", [1, 2, 64])
def test_a_bucket_that_shrinks_and_grows_by_turns_takes_no_more_room(size):
    tables, keys, used = empty_tables(), np.array([7], np.uint32), []
    for row in range(size + 100):
        tables = filed(tables, row, keys)
        if row >= size:
            remove(tables, row - size, keys)
            used.append(tables.counts[POSTINGS_USED])
    assert used[2] == used[-1]
    assert members(tables, 7) == [*range(100, size + 100)]


def test_restored_tables_offer_the_same_candidates():
    records, bands = [record for record, _ in people(1500, 1)], Bands.choose()
    lived, restored = (Candidates(Encoder.cold({}), bands, Rules()) for _ in range(2))
    lived.add(records)
    lived.remove(np.arange(0, len(records), 3))
    kept = np.flatnonzero(np.arange(len(records)) % 3)
    restored.add([records[row] for row in kept], probe=False)
    expected = np.array(lived.probe(kept))
    assert expected.size and np.array_equal(
        kept[np.array(restored.probe(np.arange(len(kept))))], expected
    )
