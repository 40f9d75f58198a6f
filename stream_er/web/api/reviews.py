"""Asking for pairs to review."""

import msgspec

from stream_er.web.api.endpoint import Name, Pair, RequestBody
from stream_er.web.service import Service
from stream_er.web.views import pairs


class Turn(RequestBody, frozen=True):
    reviewer: Name  # any text that no other reviewer uses
    skip: Pair | None = None  # leave this one to others
    answered: Pair | None = None  # its answer is durable, though perhaps not yet applied
    resume: Pair | None = None  # have this one again, if it is still unanswered


class Review(msgspec.Struct, frozen=True):
    pair: pairs.Comparison | None
    has_learned_enough: bool = False  # more answers have stopped helping


async def next_review(service: Service, request: Turn) -> Review:
    """The most useful pair that no other reviewer holds. It comes again until it is answered."""
    given = request.skip, request.answered, request.resume
    told = (keys.cleaned() if keys else None for keys in given)
    pair = await service.review_queue.next_pair(request.reviewer, *told)
    if pair is None:
        return Review(None)
    comparison = await service.backend.read(lambda view: pairs.compare(view, *pair))
    return Review(comparison, await service.review_queue.has_learned_enough())
