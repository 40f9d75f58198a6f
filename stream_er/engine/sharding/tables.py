"""One generation's tables as the engine sees them: steps go out, and merged pairs come back."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from stream_er.engine.sharding.protocol import (
    FOUND,
    STEP,
    Open,
    Run,
    encode_records,
    shard_of,
)
from stream_er.engine.sharding.shards import Call, Shards
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.blocking.probing import FILE, REMOVE
from stream_er.matching.blocking.ranking import MIN_COSINE_SHARE
from stream_er.matching.blocking.reach import MAX_CANDIDATES
from stream_er.records import Record, Rules
from stream_er.storage.catalog import Catalog

Step = tuple[int, int, Record]  # an action, a serial number and its record

# A request is short, so that the shards work on the next while the engine applies this one.
_MAX_STEPS = 1000
_MAX_BYTES = 8 << 20


@dataclass
class _Sent:
    steps: Array
    records: bytes
    calls: dict[int, Call] = field(default_factory=dict)  # by shard
    found: Array | None = None
    taken: int = 0  # how many of its steps the engine has come to


class ShardedTables:
    """A shard that has lost its tables is filled from the catalog, so callers never see a loss."""

    def __init__(
        self, model: Model, rules: Rules, catalog: Catalog, shards: Shards, next_row: int
    ) -> None:
        self._model, self._rules, self._catalog, self._shards = model, rules, catalog, shards
        self._sent: deque[_Sent] = deque()
        self._last_calls = [0] * shards.count
        # After the steps taken so far, the tables hold the catalog's records before this
        # serial number, less those that the engine is about to take out of the catalog.
        self._next_serial = catalog.serial_at(next_row)
        self._leaving = np.zeros(0, np.int64)

    def send_ahead(self, steps: list[Step]) -> None:
        """The next calls of `take` must ask for exactly these."""
        for sent in self._requests(steps):
            self._sent.append(sent)
            self._send(sent, [s for s in range(self._shards.count) if not self._is_lost(s)])

    def take(self, steps: list[Step]) -> Array:
        """The best pairs that the steps find in all shards, as `FOUND` and in order."""
        if not self._sent:
            self.send_ahead(steps)
        parts, done = [np.zeros(0, FOUND)], 0
        while done < len(steps):
            sent = self._sent[0]
            if sent.found is None:
                sent.found = _best(self._collect(sent))
            taking = sent.steps[sent.taken : sent.taken + len(steps) - done]
            if taking["serial"].tolist() != [step[1] for step in steps[done : done + len(taking)]]:
                raise AssertionError("the shards have taken other steps than the engine")
            first, last = np.searchsorted(
                sent.found["step"], [sent.taken, sent.taken + len(taking)]
            )
            parts.append(sent.found[first:last].copy())
            parts[-1]["step"] += done - sent.taken
            self._follow(taking)
            done, sent.taken = done + len(taking), sent.taken + len(taking)
            if sent.taken == len(sent.steps):
                self._sent.popleft()
        return np.concatenate(parts)

    def _requests(self, steps: list[Step]) -> Iterator[_Sent]:
        if len(steps) > _MAX_STEPS:
            for start in range(0, len(steps), _MAX_STEPS):
                yield from self._requests(steps[start : start + _MAX_STEPS])
            return
        records = encode_records([record for _, _, record in steps])
        if len(records) > _MAX_BYTES and len(steps) > 1:
            yield from self._requests(steps[: len(steps) // 2])
            yield from self._requests(steps[len(steps) // 2 :])
        elif steps:
            yield _Sent(np.array([step[:2] for step in steps], STEP), records)

    def _send(self, sent: _Sent, shards: list[int]) -> None:
        if after := {shard: self._last_calls[shard] for shard in shards}:
            call = self._shards.call(self, Run(after, sent.steps.tobytes(), sent.records), shards)
            for shard in shards:
                sent.calls[shard], self._last_calls[shard] = call, call.number

    def _collect(self, first: _Sent) -> Array:
        everyone = range(self._shards.count)
        while True:
            self._shards.wait(first.calls)
            answered = {shard for shard, call in first.calls.items() if shard in call.answers}
            if not (lost := [shard for shard in everyone if shard not in answered]):
                answers = b"".join(first.calls[shard].answers[shard] for shard in everyone)
                return np.frombuffer(answers, FOUND)
            filled = self._fill(lost)
            for sent in self._sent:
                self._send(sent, filled)

    def _fill(self, shards: list[int]) -> list[int]:
        """Send each its own records. Gives those that were not lost again on the way."""
        catalog, count = self._catalog, self._shards.count
        opening = self._shards.call(self, Open(count, self._model.to_bytes(), self._rules), shards)
        for shard in shards:
            self._last_calls[shard] = opening.number
        rows = catalog.live_rows()
        rows = np.setdiff1d(rows[catalog.serials[rows] < self._next_serial], self._leaving, True)
        underway = dict.fromkeys(shards, opening)
        for start in range(0, len(rows), _MAX_STEPS * count):
            part = rows[start : start + _MAX_STEPS * count]
            owners = shard_of(catalog.serials[part], count)
            # The records are read while the shards file the last ones, and never further ahead.
            steps = {shard: steps_of(FILE, catalog, part[owners == shard]) for shard in shards}
            self._shards.wait(underway)
            shards = [shard for shard in shards if not self._is_lost(shard)]
            for shard in shards:
                for sent in self._requests(steps[shard]):
                    self._send(sent, [shard])
                    underway[shard] = sent.calls[shard]
        return shards

    def _is_lost(self, shard: int) -> bool:
        return self._shards.has_lost(shard, self._last_calls[shard])

    def _follow(self, steps: Array) -> None:
        catalog, actions, serials = self._catalog, steps["action"], steps["serial"]
        if len(filed := serials[actions & FILE > 0]):
            self._next_serial = int(filed[-1]) + 1
        if len(removed := serials[actions == REMOVE]):
            leaving = self._leaving[catalog.times[self._leaving] < np.inf]
            self._leaving = np.append(leaving, np.searchsorted(catalog.serials, removed))


def steps_of(action: int, catalog: Catalog, rows: Array) -> list[Step]:
    serials = catalog.serials[rows].tolist()
    return [(action, *stored) for stored in zip(serials, catalog.records(rows), strict=True)]


def _best(found: Array) -> Array:
    """For each step, the candidates that one set of tables would have kept."""
    found = found[np.lexsort((-found["partner"], -found["cosine"], found["step"]))]
    leader = np.searchsorted(found["step"], found["step"])
    is_near = found["cosine"] >= found["cosine"][leader] * MIN_COSINE_SHARE
    return found[is_near & (np.arange(len(found)) - leader < MAX_CANDIDATES)]
