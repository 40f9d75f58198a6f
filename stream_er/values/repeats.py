"""What it means when records share a value: one entity, a coincidence or a filler."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise

from stream_er.records import Record
from stream_er.values.field import Field
from stream_er.values.fillers import filler_hash
from stream_er.values.folding import words
from stream_er.values.normalising import normalise
from stream_er.values.sampling import spread

_MOST_SCANNED = 30_000
_PAIRS_COMPARED = 30
_FEWEST_FILLERS = 5  # a bundle may hold no trace of a rarer value
_MOST_FILLERS = 5
# UUIDs, hashes and times of day, which differ even between copies of one record.
_OF_THE_ROW = re.compile(r"[0-9a-fA-F-]{32}|\d:\d\d:\d")


class Repeats:
    """Compares records that share a value, by the words that they do not share with everyone."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._total = len(records)
        self._records = spread(records, _MOST_SCANNED)
        sample = spread(records, 60)
        counts = Counter(word for record in sample for word in _words(record, ""))
        self._everywhere = {word for word, n in counts.items() if n > max(0.8 * len(sample), 20)}

    def mark_entities(self, column: str) -> bool | None:
        """Whether records that share a value are otherwise alike. None if none share one."""
        first: dict[str, Record] = {}
        shared = (
            (first[value], record)
            for record in self._records
            if (value := record.values.get(column))
            and first.setdefault(value, record) is not record
        )
        pairs = list(islice(shared, _PAIRS_COMPARED))
        return self._share_alike(pairs, column) >= 0.6 if pairs else None

    def counts_rows(self, column: str, filled: Sequence[Record]) -> bool:
        """Whether a column of integers runs up through each source, or leaves few gaps."""
        by_source: dict[str, list[int]] = {}
        for record in filled:
            value = record.values[column].removesuffix(".0")
            if value.isdecimal() and len(value) < 20:
                by_source.setdefault(record.key.source, []).append(int(value))
        scale = self._total / len(filled) if len(filled) > 1000 else 1
        return bool(by_source) and all(_run_on(numbers, scale) for numbers in by_source.values())

    def fillers(self, column: str, filled: Sequence[Record], field: Field) -> tuple[int, ...]:
        """Hashes of values that unlike records share far more often than any others."""
        values = normalise([record.values[column][:200] for record in filled], field)
        counts = Counter(filter(None, values))
        if len(counts) < _FEWEST_FILLERS:
            return ()
        ranked = counts.most_common()
        usual = ranked[min(_MOST_FILLERS, len(ranked) - 1)][1]
        rest = ranked[_MOST_FILLERS:]
        if sum(count for _, count in rest) > 3 * len(rest):
            return ()
        found = []
        for value, count in ranked[:_MOST_FILLERS]:
            if count >= max(_FEWEST_FILLERS, 4 * usual):
                holders = [r for r, held in zip(filled, values, strict=True) if held == value]
                pairs = list(pairwise(spread(holders, _PAIRS_COMPARED)))
                if self._share_alike(pairs, column) < 0.3:
                    found.append(filler_hash(value))
        return tuple(sorted(found))

    def _share_alike(self, pairs: Sequence[tuple[Record, Record]], column: str) -> float:
        alike = 0
        for pair in pairs:
            left, right = (_words(record, column) for record in pair)
            # In a store full of copies the common words are all that there is.
            alike += _overlap(left, right) >= 0.7 or (
                _overlap(left - self._everywhere, right - self._everywhere) >= 0.4
            )
        return alike / len(pairs)


def _words(record: Record, left_out: str) -> set[str]:
    values = (value[:200] for column, value in record.values.items() if column != left_out)
    lasting = (value for value in islice(values, 50) if not _OF_THE_ROW.search(value))
    return set(words(" ".join(lasting)).split())


def _overlap(left: set[str], right: set[str]) -> float:
    return len(left & right) / max(min(len(left), len(right)), 1)


def _run_on(numbers: list[int], scale: float) -> bool:
    if len(set(numbers)) < len(numbers):
        return False
    is_dense = max(numbers) - min(numbers) < 1.5 * scale * len(numbers)
    return is_dense or (len(numbers) >= 10 and numbers == sorted(numbers))
