"""Asking for pairs, and answering them."""

import msgspec

from stream_er.records import Label
from stream_er.web.api.endpoint import Name, Pair, RequestBody, Written
from stream_er.web.service import Service
from stream_er.web.views import pairs


class NewJudgement(Pair, frozen=True):
    label: Label | None
    by: Name = ""


class Turn(RequestBody, frozen=True):
    reviewer: Name  # any text that no other reviewer uses
    skip: Pair | None = None


class Review(msgspec.Struct, frozen=True):
    pair: pairs.Comparison | None
    has_learned_enough: bool = False  # more answers have stopped helping


async def judge(service: Service, request: NewJudgement) -> Written:
    """Say that two records are a `match` or `distinct`, or undo that with null."""
    backend, keys = service.backend, (request.left.cleaned(), request.right.cleaned())
    judgement = pairs.judgement_now(*keys, request.label, request.by)
    await backend.read(lambda view: pairs.check(view, judgement))
    if applied := await backend.judge([judgement]):
        # Another change may have come first, and made the engine refuse this one.
        await backend.read(lambda view: pairs.check(view, judgement))
    return Written(applied)


async def next_review(service: Service, request: Turn) -> Review:
    """The most useful pair that no other reviewer holds. It comes again until it is answered."""
    skip = (request.skip.left.cleaned(), request.skip.right.cleaned()) if request.skip else None
    pair = await service.review_queue.next_pair(request.reviewer, skip)
    if pair is None:
        return Review(None)
    comparison = await service.backend.read(lambda view: pairs.compare(view, *pair))
    return Review(comparison, await service.review_queue.has_learned_enough())
