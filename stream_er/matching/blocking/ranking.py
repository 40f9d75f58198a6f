"""Choosing a record's candidates from its shortlist, by the cosine of their grams."""

import numpy as np

from stream_er.encoding.grams import Grams, dot, read_grams
from stream_er.encoding.layout import Encoded, prefetch_contents
from stream_er.kernels import Array, keep_best, kernel, leaf, prefetch
from stream_er.matching.blocking.probing import Shortlists
from stream_er.matching.blocking.reach import MAX_CANDIDATES

_MIN_COSINE = 0.15
MIN_COSINE_SHARE = 0.35  # of the best candidate's cosine
# A candidate's evidence is its cosine times its votes. At full strictness, it needs this much, or
# less if no other has more. A telling cosine is enough, since a flood's buckets give few votes.
_MIN_EVIDENCE, _MIN_BEST_EVIDENCE, _TELLING_COSINE = 0.21, 0.14, 0.5


@kernel
def rank(
    encoded: Encoded,
    gram_rarity: Array,
    rows: Array,
    shortlists: Shortlists,
    own: Grams,
    other: Grams,
) -> Array:
    """A line of candidates for each row, the most alike first, padded with -1."""
    candidates = np.full((len(rows), MAX_CANDIDATES), -1, np.int64)
    cosines = np.empty(shortlists.rows.shape[1], np.float32)
    best, best_cosines = np.empty(MAX_CANDIDATES, np.int64), np.empty(MAX_CANDIDATES, np.float32)
    for line, row in enumerate(rows):
        _fetch_ahead(encoded, shortlists, line)
        listed, votes = shortlists.rows[line], shortlists.votes[line]
        if shortlists.lengths[line] == 0:
            continue
        own_squares, most_evidence = read_grams(encoded, row, gram_rarity, own), 0.0
        for i in range(shortlists.lengths[line]):
            squares = read_grams(encoded, listed[i], gram_rarity, other)
            cosines[i] = dot(own, other) / np.sqrt(own_squares * squares)
            most_evidence = max(most_evidence, cosines[i] * votes[i])
        strictness, kept = shortlists.strictness[line], 0
        needed = max(
            _MIN_BEST_EVIDENCE * strictness, min(most_evidence, _MIN_EVIDENCE * strictness)
        )
        for i in range(shortlists.lengths[line]):
            is_telling = cosines[i] * votes[i] >= needed or cosines[i] >= _TELLING_COSINE
            if is_telling and cosines[i] >= _MIN_COSINE:
                kept = keep_best(best, best_cosines, kept, MAX_CANDIDATES, listed[i], cosines[i])
        for i in range(kept):
            if best_cosines[i] >= best_cosines[0] * MIN_COSINE_SHARE:
                candidates[line, i] = best[i]
    return candidates


@leaf
def _fetch_ahead(encoded: Encoded, shortlists: Shortlists, line: int) -> None:
    """The records of the line after next, and the contents of the next line's."""
    if line + 2 < len(shortlists.rows):
        for i in range(shortlists.lengths[line + 2]):
            prefetch(encoded.records, shortlists.rows[line + 2, i])
    if line + 1 < len(shortlists.rows):
        for i in range(shortlists.lengths[line + 1]):
            prefetch_contents(encoded, shortlists.rows[line + 1, i])
