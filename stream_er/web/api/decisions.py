"""Judging pairs, and splitting and joining entities. Each is one entry in the log."""

import time
from typing import Annotated

import msgspec

from stream_er.engine import View
from stream_er.engine.log import Decision, Join, Judge, Seen, Split, Undo
from stream_er.errors import InputError
from stream_er.queries.history import decisions
from stream_er.records import Judgement, Label, RecordKey
from stream_er.records.causes import MAX_NOTE_LENGTH
from stream_er.web.api.endpoint import Key, Name, Pair, RequestBody, Written
from stream_er.web.service import Service

_Note = Annotated[str, msgspec.Meta(max_length=MAX_NOTE_LENGTH)]


class NewJudgement(Pair, frozen=True):
    label: Label | None
    by: Name = ""
    if_unchanged: Seen | None = None


class NewSplit(RequestBody, frozen=True):
    record: Key | None = None
    records: list[Key] = []
    by: Name = ""
    note: _Note = ""


class NewJoin(Pair, frozen=True):
    by: Name = ""
    note: _Note = ""


class NewUndo(RequestBody, frozen=True):
    number: Annotated[int, msgspec.Meta(gt=0, le=2**63 - 1)]
    by: Name = ""
    note: _Note = ""


class ReceiptId(RequestBody, frozen=True):
    id: Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,9}-[0-9]{1,18}$")]


class Accepted(Written, frozen=True, omit_defaults=True):
    receipt: str | None = None  # while it is not applied, to ask what came of it


class Decided(Written, frozen=True):
    receipt: str | None
    number: int | None = None  # to undo it by, once it is applied
    judgements: list[Judgement] = []  # that it made


async def judge(service: Service, request: NewJudgement) -> Accepted:
    """Say that two records are a `match` or `distinct`, or undo that with null."""
    (left, right), seen = request.cleaned(), request.if_unchanged
    if right < left:
        left, right, seen = right, left, seen and seen.reversed()
    entry = Judge(Judgement(left, right, request.label, request.by, time.time()), seen)
    receipt = await _submit(service, entry)
    return Accepted(receipt is None, receipt)


async def split(service: Service, request: NewSplit) -> Decided:
    """Take records out of their entity, to be an entity of their own. No other record moves."""
    keys = [key.cleaned() for key in filter(None, (request.record, *request.records))]
    if not keys:
        raise InputError("give a `record`, or several `records`")
    entry = Split(keys, by=request.by, at=time.time(), note=request.note)
    return await _decide(service, entry, keys[0])


async def join(service: Service, request: NewJoin) -> Decided:
    """Make the entities of two records one. No other record moves."""
    entry = Join(*request.cleaned(), by=request.by, at=time.time(), note=request.note)
    return await _decide(service, entry, entry.left)


async def undo(service: Service, request: NewUndo) -> Accepted:
    """Take back a split or a join, by its number in the history."""
    entry = Undo(request.number, by=request.by, at=time.time(), note=request.note)
    receipt = await _submit(service, entry)
    return Accepted(receipt is None, receipt)


async def outcome(service: Service, request: ReceiptId) -> Written:
    """Whether a write that answered 202 is applied. If it was refused, 409 says why."""
    return Written(await service.backend.is_applied(request.id))


async def _submit(service: Service, entry: Judge | Decision) -> str | None:
    # The engine checks again, as another change may come first.
    await service.backend.read(lambda view: view.check(entry))
    receipt = await service.backend.submit(entry)
    if not isinstance(entry, Judge):
        service.ranked_entities.expire()
    return receipt


async def _decide(service: Service, entry: Split | Join, key: RecordKey) -> Decided:
    def made(view: View) -> Decided:
        for item in decisions(view, view.row_by_key[key]) if key in view.row_by_key else ():
            if item.number and item.by == entry.by:
                return Decided(True, None, item.number, view.judgements_by(item.number))
        return Decided(True, None)  # it has been undone already

    if receipt := await _submit(service, entry):
        return Decided(False, receipt)
    return await service.backend.read(made)
