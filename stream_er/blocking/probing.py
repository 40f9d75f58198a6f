"""Choosing a record's candidates from its buckets, at a cost that no store size changes."""

from typing import NamedTuple

import numpy as np

from stream_er.blocking.keys import keep_best
from stream_er.blocking.tables import Tables, has_room, home_of, insert, member, place_of
from stream_er.encoding.grams import Grams, dot, read_grams
from stream_er.encoding.layout import Encoded, prefetch_contents
from stream_er.kernels import Array, kernel, leaf, prefetch

MAX_CANDIDATES = 8
_SHORTLIST = 24  # how many of the most voted rows are ranked by cosine
_MIN_VOTE_SHARE = 0.15  # of the best row's votes
_MIN_COSINE = 0.15
_MIN_COSINE_SHARE = 0.35  # of the best candidate's cosine
# How many members of one bucket vote. The oldest matter as reference data is often loaded first.
_NEWEST, _OLDEST = 24, 4
_CROWDED, _NEWEST_IF_CROWDED = 200, 4
_MAX_SKIPPED = 200  # members that may not be compared, before the bucket is given up


class Workspace(NamedTuple):
    votes: Array  # by row, and all zero between probes
    own: Grams
    other: Grams


@kernel
def probe_and_insert(
    tables: Tables,
    encoded: Encoded,
    gram_rarity: Array,
    apart: Array,
    rows: Array,
    keys: Array,
    candidates: Array,
    inserting: bool,
    work: Workspace,
) -> int:
    """For each row in turn, fill its line of `candidates` (if it has room), then file it.

    Rows with the same number in `apart`, other than zero, are never compared. Returns how many
    rows were done, which is fewer than all if the postings are full.
    """
    places = np.empty(keys.shape[1], np.int64)
    voters = np.empty(keys.shape[1] * (_NEWEST + _OLDEST), np.int64)
    shortlist, votes = np.empty(_SHORTLIST, np.int64), np.empty(_SHORTLIST, np.float32)
    best, cosines = np.empty(MAX_CANDIDATES, np.int64), np.empty(MAX_CANDIDATES, np.float32)
    for line, row in enumerate(rows):
        key_count = 0
        while key_count < keys.shape[1] and keys[line, key_count] != 0:
            places[key_count] = place_of(tables.buckets, keys[line, key_count])
            bucket = tables.buckets[places[key_count]]
            if bucket.size > 1:
                prefetch(tables.postings, bucket.start + bucket.size - 1)
                prefetch(tables.postings, bucket.start)
            key_count += 1
        for key in keys[min(line + 1, len(rows) - 1)]:
            prefetch(tables.buckets, home_of(tables.buckets, key))
        if inserting and not has_room(tables, places, key_count):
            return line
        if candidates.shape[1] > 0:
            voter_count = 0
            for i in range(key_count):
                voter_count = _vote(tables, places[i], row, apart, work.votes, voters, voter_count)
            listed = _shortlist(work.votes, voters, voter_count, shortlist, votes)
            kept = _rank(encoded, gram_rarity, row, shortlist, listed, work, best, cosines)
            for i in range(kept):
                if cosines[i] >= cosines[0] * _MIN_COSINE_SHARE:
                    candidates[line, i] = best[i]
        if inserting:
            for i in range(key_count):
                insert(tables, places[i], keys[line, i], row)
    return len(rows)


@leaf
def _vote(
    tables: Tables, place: int, row: int, apart: Array, votes: Array, voters: Array, count: int
) -> int:
    size = tables.buckets[place].size
    vote = np.float32(1 / np.sqrt(size + 1))  # a collision counts for more in a small bucket
    newest = _NEWEST if size < _CROWDED else _NEWEST_IF_CROWDED
    taken = 0
    index = size - 1
    while index >= 0:
        other = member(tables, place, index)
        if other != row and (apart[row] == 0 or apart[row] != apart[other]):
            if votes[other] == 0:
                voters[count] = other
                count += 1
            votes[other] += vote
            taken += 1
        if taken >= newest or size - index > _MAX_SKIPPED:
            index = min(index, _OLDEST)
        index -= 1
    return count


@leaf
def _shortlist(votes: Array, voters: Array, count: int, rows: Array, best_votes: Array) -> int:
    most = np.float32(0)
    for i in range(count):
        most = max(most, votes[voters[i]])
    listed = 0
    for i in range(count):
        other = voters[i]
        if votes[other] >= most * _MIN_VOTE_SHARE:
            listed = keep_best(rows, best_votes, listed, _SHORTLIST, other, votes[other])
        votes[other] = 0
    return listed


@leaf
def _rank(
    encoded: Encoded,
    gram_rarity: Array,
    row: int,
    shortlist: Array,
    listed: int,
    work: Workspace,
    best: Array,
    cosines: Array,
) -> int:
    for i in range(listed):
        prefetch(encoded.records, shortlist[i])
    own_squares = read_grams(encoded, row, gram_rarity, work.own)
    for i in range(listed):
        prefetch_contents(encoded, shortlist[i])
    kept = 0
    for i in range(listed):
        squares = read_grams(encoded, shortlist[i], gram_rarity, work.other)
        cosine = dot(work.own, work.other) / np.sqrt(own_squares * squares)
        if cosine >= _MIN_COSINE:
            kept = keep_best(best, cosines, kept, MAX_CANDIDATES, shortlist[i], cosine)
    return kept
