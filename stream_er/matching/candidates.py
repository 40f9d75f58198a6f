"""Encoding, blocking and comparison over one growing list of rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import msgspec
import numpy as np

from stream_er.encoding import Encoded, Encoder
from stream_er.encoding.saved_rows import SavedRows
from stream_er.kernels import Array, with_room
from stream_er.matching.blocking import Bands, Blocker
from stream_er.matching.blocking.probing import FILE, PROBE, REMOVE
from stream_er.matching.blocking.reach import WHOLE, Reach, reach_of
from stream_er.matching.comparison import Comparer
from stream_er.matching.comparison.features import Comparisons
from stream_er.matching.rules import RuleReader
from stream_er.records import Record, Rules
from stream_er.storage.array_file import ArrayFile, as_array_of_bytes


def record_sources(records: Sequence[Record]) -> list[str]:
    return [record.key.source for record in records]


class Candidates:
    """Finds and compares pairs. It needs no classifier, so training uses it as matching does.

    `expected` and `reach` are as for `Blocker`.
    """

    def __init__(
        self, encoder: Encoder, bands: Bands, rules: Rules, expected: int = 0, reach: Reach = WHOLE
    ) -> None:
        self._rules, self._reader = rules, RuleReader(rules, encoder.schema)
        self._encoder = encoder = replace(encoder, schema=self._reader.schema)
        self._encoded = SavedRows(expected)
        self._blocker = Blocker(bands, encoder.statistics.gram_rarity, expected, reach)
        self._comparer = Comparer(encoder)
        # By row: a number for its source if that is not compared with itself, else 0.
        self._apart = np.zeros(0, np.int32)
        self._source_numbers: dict[str, int] = {}
        self._tenants = np.zeros(0, np.int64)  # by row: a hash of its values under `within`

    @classmethod
    def filed(
        cls,
        encoder: Encoder,
        bands: Bands,
        rules: Rules,
        records: Sequence[Record],
        encoded: Encoded | None = None,
    ) -> Self:
        """A sample to train on. Its weak candidates are kept, as they show what chance gives."""
        candidates = cls(encoder, bands, rules, reach=reach_of(is_lenient=True))
        candidates.add_encoded(records, encoded or candidates.encode(records), probe=False)
        return candidates

    def __len__(self) -> int:
        return len(self._encoded)

    def encode(self, records: Sequence[Record]) -> Encoded:
        """The columns that the rules leave to compare. It uses no table, so any thread may."""
        return self._encoder.complete(self.split(records))

    def split(self, records: Sequence[Record]) -> Encoded:
        """The first half of `encode`; see `Encoder`."""
        return self._encoder.split(self._reader.compared(records))

    def add(self, records: Sequence[Record], *, probe: bool = True) -> tuple[Array, Array]:
        """File records as the next rows, and pair each with candidates among earlier rows."""
        return self.add_encoded(records, self.encode(records), probe=probe)

    def add_encoded(
        self, records: Sequence[Record], encoded: Encoded, *, probe: bool
    ) -> tuple[Array, Array]:
        """As `add`, for records that have been encoded already."""
        rows = self.keep(records, encoded)
        return self._visit(self._apart, rows, FILE | PROBE if probe else FILE)

    def keep(self, records: Sequence[Record], encoded: Encoded | None = None) -> Array:
        """Make records the next rows, which are in no table until `take` files them."""
        rows = self._stage(records, encoded or self.encode(records))
        self._encoded.keep_staged()
        return rows

    def take(self, rows: Array, actions: Array) -> tuple[Array, Array]:
        """Probe, file or remove each row in turn. Gives places in `rows`, and their candidates."""
        return self._take(self._apart, np.ascontiguousarray(rows), np.array(actions, np.uint8))

    def stage(self, records: Sequence[Record]) -> Array:
        """Rows for records that are only to be probed or compared, valid until the next call."""
        return self._stage(records, self.encode(records))

    def probe(self, rows: Array) -> tuple[Array, Array]:
        """Pair rows with candidates among all others."""
        return self._visit(self._apart, rows, PROBE)

    def probe_own_source(self, rows: Array) -> tuple[Array, Array]:
        """The look-alikes that the rules keep these rows from meeting."""
        nobody = np.zeros_like(self._apart)
        found = self._visit(nobody, rows, PROBE)
        is_barred = ~self.may_pair(*found)
        return found[0][is_barred], found[1][is_barred]

    def remove(self, rows: Array) -> None:
        self._visit(self._apart, rows, REMOVE)

    def may_pair(self, rows: Array, partners: Array) -> Array:
        is_across = (self._apart[rows] == 0) | (self._apart[rows] != self._apart[partners])
        return is_across & (self._tenants[rows] == self._tenants[partners])

    def compare(self, rows: Array, partners: Array) -> Comparisons:
        return self._comparer.compare(self._encoded.arrays, rows, partners)

    def settle(self, rows: Array, partners: Array, log_odds: Array) -> Array:
        """The log-odds, but certain for records that are equal in all the columns to match on."""
        if not self._rules.match_on:
            return log_odds
        ours, theirs = (self._encoded.arrays.records[end] for end in (rows, partners))
        is_whole = ours["value_count"] >= self._reader.matched_fields
        return np.where(is_whole & (ours["hash"] == theirs["hash"]), np.inf, log_odds)

    def to_save(self, gaps: Array) -> dict[str, Array]:
        """`gaps` are the rows that have been removed. Nothing of their records is kept."""
        gaps, apart = gaps[gaps < len(self)], self._apart[: len(self)]
        self._tenants[gaps] = apart[gaps] = 0
        in_use = np.bincount(apart, minlength=len(self._source_numbers) + 1)
        # A source with no record left keeps its number, under a name that no source has.
        sources = {name if in_use[n] else f"\0{n}": n for name, n in self._source_numbers.items()}
        return {
            "matcher.apart": apart,
            "matcher.sources": as_array_of_bytes(sources),
            "matcher.tenants": self._tenants[: len(self)],
            **self._encoded.to_save(gaps),
            **self._blocker.to_save(),
        }

    def load(self, file: ArrayFile) -> None:
        """In place of filing the rows that it has."""
        self._apart = file.with_room("matcher.apart", np.int32)
        self._source_numbers = msgspec.msgpack.decode(file.exactly("matcher.sources", "u1").data)
        self._tenants = file.with_room("matcher.tenants", np.int64)
        self._encoded.load(file)
        self._blocker.load(file)

    def _visit(self, apart: Array, rows: Array, action: int) -> tuple[Array, Array]:
        lines, partners = self._take(apart, rows, np.full(len(rows), action, np.uint8))
        return rows[lines], partners

    def _take(self, apart: Array, rows: Array, actions: Array) -> tuple[Array, Array]:
        salts = self._tenants[rows]
        lines, partners = self._blocker.visit(self._encoded.arrays, apart, rows, salts, actions)
        is_own = salts[lines] == self._tenants[partners]  # keys collide now and then
        return lines[is_own], partners[is_own]

    def _stage(self, records: Sequence[Record], encoded: Encoded) -> Array:
        rows = np.arange(len(self), len(self) + len(records))
        self._encoded.stage(encoded)
        self._apart = with_room(self._apart, len(self) + len(records))
        self._tenants = with_room(self._tenants, len(self._apart))
        if self._rules.within:
            self._tenants[rows] = self._reader.tenants(records)
        if self._rules.link_only or self._rules.unique_sources:
            self._apart[rows] = list(map(self._apart_number, record_sources(records)))
        return rows

    def _apart_number(self, source: str) -> int:
        if not self._rules.link_only and source not in self._rules.unique_sources:
            return 0
        return self._source_numbers.setdefault(source, len(self._source_numbers) + 1)
