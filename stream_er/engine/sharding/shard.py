"""One shard: the tables of its own records, which it probes with everybody's."""

from itertools import compress

import numpy as np

from stream_er.engine.sharding.protocol import (
    FOUND,
    STEP,
    Open,
    Reply,
    Request,
    decode_records,
    shard_of,
)
from stream_er.kernels import Array, with_room
from stream_er.matching import Model
from stream_er.matching.blocking.probing import FILE, PROBE, REMOVE
from stream_er.matching.blocking.reach import reach_of
from stream_er.matching.candidates import Candidates
from stream_er.matching.matcher import scored_pairs
from stream_er.records import Record


class Shard:
    """It has nothing that the engine cannot send again, so it writes nothing down."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.record_count = 0
        self._term = 0
        self._tables: dict[int, _Tables] = {}  # by generation

    def answer(self, request: Request) -> Reply | None:
        """Nothing for an engine that another has replaced."""
        if request.term < self._term:
            return None
        kept = request.kept if request.term == self._term else []
        self._tables = {name: tables for name, tables in self._tables.items() if name in kept}
        self._term, work = request.term, request.work
        reply = Reply(self.number, request.term, request.call)
        tables = self._tables.pop(request.generation, None)
        if isinstance(work, Open):
            tables, reply.found = _Tables(self.number, work), b""
        elif tables is not None and tables.last_call == work.after[self.number]:
            steps = np.frombuffer(work.steps, STEP)
            reply.found = tables.run(steps, decode_records(work.records)).tobytes()
        else:
            return reply
        tables.last_call = request.call
        self._tables[request.generation] = tables
        self.record_count = max(map(len, self._tables.values()))
        return reply


class _Tables:
    def __init__(self, shard: int, opening: Open) -> None:
        model = Model.from_bytes(opening.bundle)
        self.last_call = 0
        self._shard, self._shard_count = shard, opening.shard_count
        self._classifier = model.classifier
        self._candidates = Candidates(
            model.encoder, model.bands, opening.rules, reach=reach_of(opening.shard_count)
        )
        self._serials = np.zeros(0, np.int64)  # by row
        self._removed = 0

    def __len__(self) -> int:
        return len(self._candidates) - self._removed

    def run(self, steps: Array, records: list[Record]) -> Array:
        """Every candidate is given, since the best of another shard may make it count."""
        is_own = shard_of(steps["serial"], self._shard_count) == self._shard
        actions = np.where(is_own, steps["action"], steps["action"] & PROBE)
        rows = self._encode(steps["serial"], records, is_own, actions)
        taken = np.flatnonzero(actions)
        lines, partners = self._candidates.take(rows[taken], actions[taken])
        probing = rows[taken[lines]]
        self._removed += int(np.count_nonzero(actions == REMOVE))

        compared = self._candidates.compare(probing, partners)
        log_odds = self._candidates.settle(probing, partners, self._classifier.log_odds(compared))
        scored = scored_pairs(probing, partners, log_odds)
        found = np.empty(len(scored), FOUND)
        found["step"] = taken[lines]
        found["partner"], found["cosine"] = self._serials[partners], compared.records["gram_cosine"]
        found["score"] = scored["score"]
        return found

    def _encode(
        self, serials: Array, records: list[Record], is_own: Array, actions: Array
    ) -> Array:
        """A row for each step. Only the shard's own records keep theirs."""
        rows = np.zeros(len(serials), np.int64)
        is_new, is_guest = (actions & FILE) > 0, ~is_own & (actions == PROBE)
        new_rows = self._candidates.keep(list(compress(records, is_new.tolist())))
        self._serials = with_room(self._serials, len(self._candidates))
        self._serials[new_rows] = serials[is_new]
        rows[is_own] = np.searchsorted(self._serials[: len(self._candidates)], serials[is_own])
        rows[is_guest] = self._candidates.stage(list(compress(records, is_guest.tolist())))
        return rows
