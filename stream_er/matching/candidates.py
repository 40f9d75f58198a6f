"""Encoding, blocking and comparison over one growing list of rows."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from stream_er.encoding import Encoded, EncodedRows, Encoder
from stream_er.kernels import Array, with_room
from stream_er.matching.blocking import Bands, Blocker
from stream_er.matching.blocking.reach import WHOLE, Reach, reach_of
from stream_er.matching.comparison import Comparer
from stream_er.matching.comparison.features import Comparisons
from stream_er.records import Record, Rules


def record_sources(records: Sequence[Record]) -> list[str]:
    return [record.key.source for record in records]


class Candidates:
    """Finds and compares pairs. It needs no classifier, so training uses it as matching does.

    `expected` and `reach` are as for `Blocker`.
    """

    def __init__(
        self, encoder: Encoder, bands: Bands, rules: Rules, expected: int = 0, reach: Reach = WHOLE
    ) -> None:
        self._encoder, self._rules = encoder, rules
        self._encoded = EncodedRows(expected)
        self._blocker = Blocker(bands, encoder.statistics.gram_rarity, expected, reach)
        self._comparer = Comparer(encoder)
        # By row: a number for its source if that is not compared with itself, else 0.
        self._apart = np.zeros(0, np.int32)
        self._source_numbers: dict[str, int] = {}

    @classmethod
    def filed(
        cls, encoder: Encoder, bands: Bands, rules: Rules, sources: Sequence[str], encoded: Encoded
    ) -> Self:
        """A sample to train on. Its weak candidates are kept, as they show what chance gives."""
        candidates = cls(encoder, bands, rules, reach=reach_of(is_lenient=True))
        candidates.add_encoded(sources, encoded, probe=False)
        return candidates

    def __len__(self) -> int:
        return len(self._encoded)

    def add(self, records: Sequence[Record], *, probe: bool = True) -> tuple[Array, Array]:
        """File records as the next rows, and pair each with candidates among earlier rows."""
        return self.add_encoded(record_sources(records), self._encoder.encode(records), probe=probe)

    def add_encoded(
        self, sources: Sequence[str], encoded: Encoded, *, probe: bool
    ) -> tuple[Array, Array]:
        """As `add`, for records that this encoder has encoded already."""
        rows = self._stage(sources, encoded)
        self._encoded.keep_staged()
        arrays = self._encoded.arrays
        return self._blocker.visit(arrays, self._apart, rows, probe=probe, insert=True)

    def stage(self, records: Sequence[Record]) -> Array:
        """Rows for records that are only to be probed or compared, valid until the next call."""
        return self._stage(record_sources(records), self._encoder.encode(records))

    def probe(self, rows: Array) -> tuple[Array, Array]:
        """Pair rows with candidates among all others."""
        arrays = self._encoded.arrays
        return self._blocker.visit(arrays, self._apart, rows, probe=True, insert=False)

    def probe_own_source(self, rows: Array) -> tuple[Array, Array]:
        """The look-alikes that the rules keep these rows from meeting."""
        nobody = np.zeros_like(self._apart)
        found = self._blocker.visit(self._encoded.arrays, nobody, rows, probe=True, insert=False)
        is_barred = ~self.may_pair(*found)
        return found[0][is_barred], found[1][is_barred]

    def remove(self, rows: Array) -> None:
        self._blocker.remove(self._encoded.arrays, rows)

    def may_pair(self, rows: Array, partners: Array) -> Array:
        return (self._apart[rows] == 0) | (self._apart[rows] != self._apart[partners])

    def compare(self, rows: Array, partners: Array) -> Comparisons:
        return self._comparer.compare(self._encoded.arrays, rows, partners)

    def _stage(self, sources: Sequence[str], encoded: Encoded) -> Array:
        rows = np.arange(len(self), len(self) + len(sources))
        self._encoded.stage(encoded)
        self._apart = with_room(self._apart, len(self) + len(sources))
        if self._rules.link_only or self._rules.unique_sources:
            self._apart[rows] = list(map(self._apart_number, sources))
        return rows

    def _apart_number(self, source: str) -> int:
        if not self._rules.link_only and source not in self._rules.unique_sources:
            return 0
        return self._source_numbers.setdefault(source, len(self._source_numbers) + 1)
