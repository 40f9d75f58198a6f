"""The blocker: files rows in the tables, and finds each one's few likely duplicates."""

import numpy as np

from stream_er.blocking import tables
from stream_er.blocking.keys import with_exact_keys
from stream_er.blocking.minhash import Bands
from stream_er.blocking.probing import MAX_CANDIDATES, Workspace, probe_and_insert
from stream_er.blocking.screen import OPEN, Screen
from stream_er.encoding import Encoded
from stream_er.encoding.grams import empty_grams
from stream_er.kernels import Array, with_room


class Blocker:
    def __init__(self, bands: Bands, gram_rarity: Array, screen: Screen = OPEN) -> None:
        self._bands, self._screen = bands, screen
        self._gram_rarity = gram_rarity
        self._tables = tables.empty_tables()
        self._work = Workspace(np.zeros(0, np.float32), empty_grams(), empty_grams())

    def visit(
        self, encoded: Encoded, apart: Array, rows: Array, *, probe: bool, insert: bool
    ) -> tuple[Array, Array]:
        """Probe for each row, file it, or do one after the other so that a batch finds itself.

        Returns the pairs found, as the probing rows in the order given, and their candidates.
        """
        keys = self._keys(encoded, rows)
        candidates = np.full((len(rows), MAX_CANDIDATES if probe else 0), -1, np.int64)
        self._work = self._work._replace(votes=with_room(self._work.votes, len(encoded.records)))
        if insert:
            self._tables = tables.with_buckets_for(self._tables, keys.size)
        done = 0
        while True:
            done += probe_and_insert(
                self._tables,
                encoded,
                self._gram_rarity,
                apart,
                rows[done:],
                keys[done:],
                candidates[done:],
                insert,
                self._work,
            )
            if done == len(rows):
                break
            postings = self._tables.postings
            self._tables = self._tables._replace(postings=with_room(postings, len(postings) + 1))
        lines, places = np.nonzero(candidates >= 0)
        return rows[lines], candidates[lines, places]

    def remove(self, encoded: Encoded, rows: Array) -> None:
        tables.remove(self._tables, rows, self._keys(encoded, rows))

    def _keys(self, encoded: Encoded, rows: Array) -> Array:
        band_keys = self._bands.keys(encoded, rows, self._gram_rarity, self._work.own)
        return with_exact_keys(encoded, rows, band_keys)
