import random
from collections import defaultdict

import numba
import numpy as np

from stream_er.encoding import Encoder
from stream_er.kernels import with_room
from stream_er.matching.blocking import Bands
from stream_er.matching.blocking.tables import (
    empty_tables,
    file_row,
    member,
    place_of,
    remove,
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
def members(tables, key):
    place = place_of(tables.buckets, key)
    return [member(tables, place, i) for i in range(tables.buckets[place].size)]


def test_tables_hold_what_a_dict_would_as_rows_come_and_go():
    dice, tables, expected, keys_of = random.Random(0), empty_tables(), defaultdict(list), {}
    for row in range(3000):
        keys = [dice.randrange(1, dice.choice([4, 300, 2**32])) for _ in range(6)]
        keys_of[row] = np.array(keys, np.uint32)
        tables = with_buckets_for(tables, len(keys))
        while not try_to_file(tables, row, keys_of[row]):
            tables = tables._replace(postings=with_room(tables.postings, len(tables.postings) + 1))
        for key in set(keys):
            expected[key].append(row)
        if dice.random() < 0.45:
            gone = dice.choice(list(keys_of))
            remove(tables, np.array([gone]), keys_of[gone][None])
            for key in set(keys_of.pop(gone).tolist()):
                expected[key].remove(gone)
        if row % 500 == 499:
            assert {key: members(tables, key) for key in expected} == expected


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
