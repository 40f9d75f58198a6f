"""How an entity came to be: its merges, splits and judgements, and its records' last changes."""

from itertools import islice
from typing import Literal

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.engine.reporting import entity_id
from stream_er.records import RecordKey
from stream_er.records.causes import Attribution
from stream_er.storage.history import Move


class HistoryItem(msgspec.Struct, frozen=True):
    at: float
    kind: Literal["stored", "match", "distinct", "merged", "split"]
    records: list[RecordKey]  # of a merge or a split, the first few
    by: str = ""
    # The rest is for merges and splits.
    from_id: str | None = None
    to_id: str | None = None
    number: int | None = None  # the id of its event, by which it is undone
    count: int | None = None  # of the records that moved
    model: str | None = None
    why: Attribution | None = None
    undone: Attribution | None = None
    can_undo: bool = False


def history(view: View, row: int, limit: int | None = None) -> list[HistoryItem]:
    """Newest first. Under a limit, merges and splits are the last to be left out."""
    rows = view.members(row)
    moves = list(map(_item, islice(view.history.of_entity(int(view.entities[row])), limit)))
    answers = {
        item.judgement
        for member in rows.tolist()
        for item in view.stored_judgements_of(view.keys[member]).values()
        if not item.decision
    }
    judged = [HistoryItem(j.at, j.label, [j.left, j.right], j.by) for j in answers if j.label]
    judged.sort(key=lambda item: (item.at, item.records), reverse=True)
    newest = rows[np.argsort(view.times[rows], kind="stable")[::-1][:limit]].tolist()
    stored = [HistoryItem(float(view.times[at]), "stored", [view.keys[at]]) for at in newest]
    return sorted([*moves, *judged, *stored][:limit], key=lambda item: -item.at)


def decisions(view: View, row: int) -> list[HistoryItem]:
    """The splits and joins in force whose judgements are on the entity's records, newest first."""
    numbers = {
        number
        for member in view.members(row).tolist()
        for item in view.stored_judgements_of(view.keys[member]).values()
        for number in item.decisions
    }
    moves = filter(None, map(view.history.move, sorted(numbers, reverse=True)))
    return [_item(move) for move in moves if not move.undone]


def _item(move: Move) -> HistoryItem:
    return HistoryItem(
        move.why.at,
        move.change,
        move.records,
        move.why.by,
        entity_id(move.previous),
        entity_id(move.entity),
        move.number,
        move.count,
        move.model,
        move.why,
        move.undone,
        move.is_decision and not move.undone,
    )
