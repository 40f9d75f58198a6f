"""Shortlisting the rows that share a record's buckets, at a cost that no store size changes."""

from typing import NamedTuple

import numpy as np

from stream_er.kernels import Array, keep_best, kernel, leaf, prefetch
from stream_er.matching.blocking.reach import Reach, strictness_at
from stream_er.matching.blocking.tables import (
    FILED,
    Tables,
    file_row,
    home_of,
    member,
    place_of,
    remove_row,
)

# What a visit to the tables does with a row. It may probe and then file.
PROBE, FILE, REMOVE = 1, 2, 4

_MIN_VOTE_SHARE = 0.15  # of the best row's votes
# At full strictness, a row needs these votes unless it is among the first few. One collision in
# a bucket of two gives about that many.
_MIN_VOTES, _ALWAYS_LISTED = 0.56, 2
_CROWDED, _CROWDED_IF_STRICT = 200, 48  # members, from which few of them vote
_MAX_SKIPPED = 200  # members that may not be compared, before the bucket is given up

_CACHE_LINE = 16  # postings
_TALLY = np.dtype([("row", "i4"), ("votes", "f4")])


class Shortlists(NamedTuple):
    """One line for each probing row, the most voted first."""

    rows: Array
    votes: Array
    lengths: Array
    strictness: Array


def empty_shortlists(count: int, length: int) -> Shortlists:
    rows, votes = np.empty((count, length), np.int64), np.empty((count, length), np.float32)
    return Shortlists(rows, votes, np.zeros(count, np.int64), np.zeros(count, np.float32))


class _Ballot(NamedTuple):
    """One probe's votes, in a hash table that stays in the nearest cache."""

    tallies: Array  # all without votes between probes
    used: Array  # places in `tallies`


@kernel
def visit_in_turn(
    tables: Tables,
    apart: Array,
    rows: Array,
    value_counts: Array,
    keys: Array,
    first: int,
    shortlists: Shortlists,
    actions: Array,
    reach: Reach,
) -> int:
    """For each row from line `first` on, fill its shortlist, file it or remove it.

    Rows with the same number in `apart`, other than zero, are never compared. Returns the line
    at which it stopped, which is before the end if the postings are full.
    """
    places = np.empty(keys.shape[1], np.int64)
    most_voters, room = keys.shape[1] * (reach.newest + reach.oldest), 1
    while room < 2 * most_voters:
        room *= 2
    ballot = _Ballot(np.zeros(room, _TALLY), np.empty(most_voters + 1, np.int64))
    for line in range(first, len(rows)):
        _fetch_ahead(tables, keys, line)
        row, key_count = rows[line], 0
        while key_count < keys.shape[1] and keys[line, key_count] != 0:
            places[key_count] = place_of(tables.buckets, keys[line, key_count])
            key_count += 1
        if actions[line] & REMOVE:
            remove_row(tables, row, places[:key_count])
        if actions[line] & PROBE:
            strictness = strictness_at(tables.counts[FILED], value_counts[line], reach)
            shortlists.strictness[line] = strictness
            crowded, voters = _CROWDED + (_CROWDED_IF_STRICT - _CROWDED) * strictness, 0
            for i in range(key_count):
                voters = _vote(tables, places[i], reach, crowded, row, apart, ballot, voters)
            _shortlist(ballot, voters, shortlists, line)
        if actions[line] & FILE and not file_row(tables, row, keys[line, :key_count], places):
            return line
    return len(rows)


@leaf
def _fetch_ahead(tables: Tables, keys: Array, line: int) -> None:
    """The buckets of the line after next, and the members of the next line's."""
    if line + 2 < len(keys):
        for i in range(keys.shape[1]):
            prefetch(tables.buckets, home_of(tables.buckets, keys[line + 2, i]))
    if line + 1 < len(keys):
        for i in range(keys.shape[1]):
            bucket = tables.buckets[place_of(tables.buckets, keys[line + 1, i])]
            if bucket.size > 1:
                prefetch(tables.postings, bucket.start)
                prefetch(tables.postings, bucket.start + bucket.size)
                prefetch(tables.postings, bucket.start + max(0, bucket.size - _CACHE_LINE))


@leaf
def _vote(
    tables: Tables,
    place: int,
    reach: Reach,
    crowded: float,
    row: int,
    apart: Array,
    ballot: _Ballot,
    voters: int,
) -> int:
    size = tables.buckets[place].size
    in_all = max(0, size - 1) * reach.shards + 1  # a lone member may have no like in other shards
    vote = np.float32(1 / np.sqrt(in_all + 1))  # a collision counts for more in a small bucket
    newest = reach.newest if in_all < crowded else reach.newest_if_crowded
    own_source, last = apart[row], len(ballot.tallies) - 1
    taken, index = 0, size - 1
    while index >= 0:
        other = member(tables, place, index)
        if other != row and (own_source == 0 or own_source != apart[other]):
            at = (other * 0x9E3779B1 >> 16) & last
            while ballot.tallies[at].votes != 0 and ballot.tallies[at].row != other:
                at = (at + 1) & last
            tally = ballot.tallies[at]
            ballot.used[voters] = at
            voters += tally.votes == 0
            tally.row = other
            tally.votes += vote
            taken += 1
        if taken >= newest or size - index > _MAX_SKIPPED:
            index = min(index, reach.oldest)
        index -= 1
    return voters


@leaf
def _shortlist(ballot: _Ballot, voters: int, shortlists: Shortlists, line: int) -> None:
    rows, votes, listed = shortlists.rows[line], shortlists.votes[line], 0
    floor = _MIN_VOTES * shortlists.strictness[line]
    needed = np.float32(0)  # to have any chance; it only rises
    for i in range(voters):
        tally = ballot.tallies[ballot.used[i]]
        if tally.votes >= needed:
            listed = keep_best(rows, votes, listed, len(rows), tally.row, tally.votes)
            first_few = votes[_ALWAYS_LISTED - 1] if listed >= _ALWAYS_LISTED else 0
            needed = np.float32(max(votes[0] * _MIN_VOTE_SHARE, min(floor, first_few)))
        tally.votes = 0
    while listed and votes[listed - 1] < needed:
        listed -= 1
    shortlists.lengths[line] = listed
