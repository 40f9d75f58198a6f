"""The blocker: files rows in the tables, and finds each one's few likely duplicates."""

import numpy as np

from stream_er.encoding import Encoded
from stream_er.encoding.grams import empty_grams
from stream_er.kernels import Array, with_room
from stream_er.matching.blocking import tables
from stream_er.matching.blocking.bands import Bands
from stream_er.matching.blocking.keys import with_exact_keys
from stream_er.matching.blocking.probing import FILE, PROBE, empty_shortlists, visit_in_turn
from stream_er.matching.blocking.ranking import rank
from stream_er.matching.blocking.reach import WHOLE, Reach
from stream_er.storage.array_file import ArrayFile


class Blocker:
    """`expected` is how many rows it is likely to get, so that its tables are seldom copied."""

    def __init__(
        self, bands: Bands, gram_rarity: Array, expected: int = 0, reach: Reach = WHOLE
    ) -> None:
        self._bands, self._expected, self._reach = bands, expected, reach
        self._gram_rarity = gram_rarity
        self._tables = tables.empty_tables()
        self._grams = empty_grams(), empty_grams()

    def visit(
        self, encoded: Encoded, apart: Array, rows: Array, salts: Array, actions: Array
    ) -> tuple[Array, Array]:
        """Take each row's action in turn, so that a probe sees what the earlier ones did.

        `salts` has one for each of `rows`. Rows with different salts have different buckets.
        Returns the pairs found, as places in `rows`, in order, and their candidates.
        """
        keys, reach = self._keys(encoded, rows, salts), self._reach
        shortlists = empty_shortlists(len(rows) if (actions & PROBE).any() else 0, reach.shortlist)
        outlook = self._expected / max(self._tables.counts[tables.FILED] + len(rows), 1)
        if (actions & FILE).any():
            key_count = int(np.count_nonzero(keys))
            self._tables = tables.with_buckets_for(self._tables, key_count, outlook)
        done, value_counts = 0, encoded.records["value_count"][rows]
        while True:
            done = visit_in_turn(
                self._tables, apart, rows, value_counts, keys, done, shortlists, actions, reach
            )
            if done == len(rows):
                break
            postings = with_room(self._tables.postings, len(self._tables.postings) + 1, outlook)
            self._tables = self._tables._replace(postings=postings)
        rows = rows[: len(shortlists.rows)]
        candidates = rank(encoded, self._gram_rarity, rows, shortlists, *self._grams)
        lines, places = np.nonzero(candidates >= 0)
        return lines, candidates[lines, places]

    def to_save(self) -> dict[str, Array]:
        """Without the empty buckets, whose keys are hashes of words that may have been deleted."""
        buckets = self._tables.buckets
        if np.count_nonzero(buckets["key"]) > np.count_nonzero(buckets["size"]):
            self._tables = tables.rehashed(self._tables, len(buckets))
        used = self._tables.counts[tables.POSTINGS_USED]
        kept = self._tables._replace(postings=self._tables.postings[:used])
        return {f"matcher.{name}": array for name, array in kept._asdict().items()}

    def load(self, file: ArrayFile) -> None:
        self._tables = tables.Tables(
            file.exactly("matcher.buckets", tables.BUCKET),
            file.with_room("matcher.postings", np.int32),
            file.exactly("matcher.counts", np.int64),
            file.exactly("matcher.spare", np.int64),
        )

    def _keys(self, encoded: Encoded, rows: Array, salts: Array) -> Array:
        band_keys = self._bands.keys(encoded, rows, self._gram_rarity, self._grams[0])
        keys = with_exact_keys(encoded, rows, band_keys)
        if salts.any():  # zero ends a line of keys
            np.putmask(keys, keys != 0, np.maximum(keys ^ salts.astype(np.uint32)[:, None], 1))
        return keys
