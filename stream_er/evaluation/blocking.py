"""Measuring ways of blocking: how many wanted pairs each finds, and for how many candidates."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from stream_er.encoding import Encoder
from stream_er.encoding.grams import empty_grams
from stream_er.evaluation.neighbours import gram_matrix, nearest
from stream_er.kernels import Array
from stream_er.matching.blocking import Bands
from stream_er.matching.candidates import Candidates
from stream_er.records import Record, Rules
from stream_er.settings.sections import MAX_BANDS, BlockingSettings

_PART = 20_000  # records in memory at a time
_COUNTED = 200  # records whose collisions with every other are counted
_CHUNK = 50  # records whose cosines with every other are held at once

# The rows that are tried, by family and vector. Each is tried with every number of bands.
GRID = [
    BlockingSettings(family, vector, rows=rows)  # type: ignore[arg-type]
    for family, vector, choices in (
        ("minhash", "grams", (1, 2, 3, 4)),
        ("sign_projection", "grams", (8, 12, 16, 20)),
        ("bucketed_projection", "grams", (8, 12, 16, 20)),
        ("sign_projection", "embedding", (12, 16, 24, 32)),
        ("bucketed_projection", "embedding", (12, 16, 24, 32)),
    )
    for rows in choices
]


class Point(NamedTuple):
    settings: BlockingSettings
    recall: float
    candidates: float  # for each record


def best_within(points: Sequence[Point], budget: float) -> Point | None:
    affordable = (point for point in points if point.candidates <= budget)
    return max(affordable, key=lambda point: (point.recall, -point.candidates), default=None)


class Trial:
    """Shuffled records, encoded once. `wanted` pairs are two lines of row numbers."""

    def __init__(self, shuffled: Sequence[Record], encoder: Encoder, rules: Rules) -> None:
        self._records, self._encoder, self._rules = shuffled, encoder, rules
        self._encoded, self._rarity = encoder.encode(shuffled), encoder.statistics.gram_rarity
        self._rows = np.arange(len(shuffled))
        self.staged = Candidates(encoder, Bands.choose(), rules)  # to compare, and not to probe
        self.staged.stage(shuffled)

    def may_pair(self, rows: Array) -> Array:
        """Each of `rows` with every row."""
        rows = rows[:, None]
        return self.staged.may_pair(rows, self._rows) & (rows != self._rows)

    def exact(self, probes: Array, count: int) -> Array:
        """Each probe's nearest rows, as `nearest` gives them."""
        matrix = gram_matrix(self._encoded, self._rarity)
        by_gram = matrix.T.tocsr()
        return np.concatenate(
            [
                nearest((matrix[chunk] @ by_gram).toarray() * self.may_pair(chunk), count)
                for chunk in np.split(probes, range(_CHUNK, len(probes), _CHUNK))
            ]
        )

    def alone(self, settings: BlockingSettings, wanted: Array) -> list[Point]:
        """With 1 band, 2 and so on, if all that share a band's key were candidates."""
        bands = Bands.choose(structs.replace(settings, bands=MAX_BANDS))
        keys = np.concatenate(
            [
                bands.keys(self._encoded, self._rows[start:][:_PART], self._rarity, empty_grams())
                for start in range(0, len(self._rows), _PART)
            ]
        )
        recalls = np.logical_or.accumulate(keys[wanted[0]] == keys[wanted[1]], axis=1).mean(axis=0)
        unmet = self.may_pair(self._rows[:_COUNTED])
        possible, points = np.count_nonzero(unmet), []
        for band, column in enumerate(np.ascontiguousarray(keys.T)):
            unmet &= column[:_COUNTED, None] != column
            candidates = (possible - np.count_nonzero(unmet)) / len(unmet)
            tried = structs.replace(settings, bands=band + 1)
            points.append(Point(tried, float(recalls[band]), float(candidates)))
        return points

    def in_blocker(self, settings: BlockingSettings, wanted: Array) -> tuple[Point, float]:
        """With the exact keys, sampling and ranking. Also the CPU seconds to add one record."""
        candidates = Candidates(self._encoder, Bands.choose(settings), self._rules)
        started = time.process_time()
        for start in range(0, len(self._records), _PART):
            candidates.add(self._records[start : start + _PART])
        seconds = (time.process_time() - started) / len(self._records)
        probes = np.unique(wanted[0])
        found = np.array(candidates.probe(probes))
        return Point(settings, recall_of(found, wanted), found.shape[1] / len(probes)), seconds


def pairs_of(probes: Array, neighbours: Array) -> Array:
    lines, places = np.nonzero(neighbours >= 0)
    return np.array([probes[lines], neighbours[lines, places]])


def recall_of(found: Array, wanted: Array) -> float:
    codes = (pairs[0].astype(np.int64) << 32 | pairs[1] for pairs in (wanted, found))
    return float(np.isin(*codes).mean())
