"""Every merge and split, with its cause. A deleted record is taken out of it.

Writing reads single keys only, as a scan would miss what is staged.
"""

import heapq
from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_er.kernels import Array
from stream_er.records import RecordKey
from stream_er.records.causes import Attribution
from stream_er.storage import Store, state

NAMED_RECORDS = 10


class Move(msgspec.Struct, frozen=True, omit_defaults=True):
    """Records went from one entity to another."""

    number: int  # the id of its event
    change: Literal["merged", "split"]
    previous: int
    entity: int
    count: int
    records: list[RecordKey]  # the oldest few
    model: str
    why: Attribution
    undone: Attribution | None = None

    @property
    def is_decision(self) -> bool:
        return self.why.detail in ("split", "join")


class Parts(msgspec.Struct, frozen=True):
    """Who was where when a decision was made. Serial numbers say nothing of a deleted record."""

    moved: bytes
    stayed: bytes  # for a join
    next_serial: int

    @classmethod
    def of(cls, moved: Array, stayed: Array, next_serial: int) -> "Parts":
        return cls(moved.astype("<i8").tobytes(), stayed.astype("<i8").tobytes(), next_serial)

    @property
    def serials(self) -> tuple[Array, Array]:
        return np.frombuffer(self.moved, "<i8"), np.frombuffer(self.stayed, "<i8")


_decode_move = msgspec.msgpack.Decoder(Move).decode


class History:
    def __init__(self, store: Store) -> None:
        self._store = store

    def move(self, number: int) -> Move | None:
        data = self._store.get(state.numbered(state.MOVES, number))
        return _decode_move(data) if data else None

    def add(self, move: Move) -> None:
        self.save(move)
        self._store.staged.update(dict.fromkeys(_listings(move), b"."))
        self.mention(move.number, filter(None, [*move.records, move.why.record]))

    def save(self, move: Move) -> None:
        self._store.staged[state.numbered(state.MOVES, move.number)] = state.encode(move)

    def mention(self, number: int, keys: Iterable[RecordKey]) -> None:
        """When any of these records is deleted, the move loses its key and its notes."""
        store, tail = self._store, number.to_bytes(8)
        for place in map(state.mentions_key, keys):
            if not (numbers := store.get(place) or b"").endswith(tail):
                store.staged[place] = numbers + tail

    def parts(self, number: int) -> Parts:
        return msgspec.msgpack.decode(state.read_long(self._store, _parts_key(number)), type=Parts)

    def keep_parts(self, number: int, parts: Parts) -> None:
        state.write_long(self._store, _parts_key(number), state.encode(parts))

    def drop_parts(self, number: int) -> None:
        state.delete_long(self._store, _parts_key(number))

    def erase(self, key: RecordKey) -> None:
        place = state.mentions_key(key)
        if (numbers := self._store.get(place)) is None:
            return
        self._store.staged[place] = None
        for move in filter(None, map(self.move, np.frombuffer(numbers, ">u8").tolist())):
            move = _without(move, key)
            if move.count:
                self.save(move)
            else:
                gone = state.numbered(state.MOVES, move.number), *_listings(move)
                self._store.staged.update(dict.fromkeys(gone))
                self.drop_parts(move.number)

    def of_entity(self, entity: int) -> Iterator[Move]:
        """Its committed moves, newest first, with those of the entities merged into it."""
        waiting: list[int] = []
        entities, numbers = set(), set()

        def follow(entity: int) -> None:
            if entity not in entities:
                entities.add(entity)
                for key, _ in self._store.scan(state.numbered(state.MOVES_BY_ENTITY, entity)):
                    if (number := int.from_bytes(key[-8:])) not in numbers:
                        numbers.add(number)
                        heapq.heappush(waiting, -number)

        follow(entity)
        while waiting:
            if move := self.move(-heapq.heappop(waiting)):
                yield move
                if move.change == "merged" and not move.undone:
                    follow(move.previous)


def _listings(move: Move) -> list[bytes]:
    return [
        state.numbered(state.numbered(state.MOVES_BY_ENTITY, entity), move.number)
        for entity in (move.previous, move.entity)
    ]


def _parts_key(number: int) -> bytes:
    return state.numbered(state.DECISION_PARTS, number)


def _without(move: Move, key: RecordKey) -> Move:
    """A note may say anything about the record, so it goes whole."""
    records = [other for other in move.records if other != key]
    culprit = None if move.why.record == key else move.why.record
    return replace(
        move,
        count=move.count - (len(move.records) - len(records)),
        records=records,
        why=replace(move.why, record=culprit, note=""),
        undone=move.undone and replace(move.undone, note=""),
    )
