"""Hands out pairs to review, each to one reviewer at a time."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from stream_er.engine import View
from stream_er.queries.reviews import ActiveLearner
from stream_er.records import RecordKey
from stream_er.web.backend import Backend, CachedQuery

Pair = tuple[RecordKey, RecordKey]

_SPARE_QUESTIONS = 200


@dataclass
class _Reviewer:
    expires: float = 0.0
    # Oldest first. Answered pairs stay, so that an undo brings one back to the same reviewer.
    held: list[Pair] = field(default_factory=list)
    skipped: set[Pair] = field(default_factory=set)


class ReviewQueue:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._reviewers: dict[str, _Reviewer] = {}
        self._wanted = _SPARE_QUESTIONS
        self._learner = ActiveLearner()
        self._ranking = CachedQuery(backend, self._rank)
        self._assigning = asyncio.Lock()

    async def next_pair(self, name: str, skip: Pair | None = None) -> Pair | None:
        """The reviewer's unanswered pair, or else the most useful one that nobody holds."""
        async with self._assigning:
            reviewer = self._check_in(name)
            if skip and (skipped := _spelled(*skip)) in reviewer.held:
                reviewer.held.remove(skipped)
                reviewer.skipped.add(skipped)
            if pair := await self._first_open(reviewer.held):
                return pair
            taken = reviewer.skipped.union(*(other.held for other in self._reviewers.values()))
            self._wanted = len(taken) + _SPARE_QUESTIONS
            for _ in range(2):
                ranking = await self._ranking.get()
                if pair := await self._first_open([p for p in ranking if p not in taken]):
                    reviewer.held.append(pair)
                    return pair
                if len(ranking) < _SPARE_QUESTIONS:
                    break
                self._ranking.expire()  # it is used up, and the store has more
            return None

    def _check_in(self, name: str) -> _Reviewer:
        now = time.monotonic()
        self._reviewers = {key: r for key, r in self._reviewers.items() if r.expires > now}
        reviewer = self._reviewers.setdefault(name, _Reviewer())
        reviewer.expires = now + self._backend.settings.web.lease_seconds
        return reviewer

    async def _first_open(self, pairs: list[Pair]) -> Pair | None:
        return await self._backend.read(lambda view: next(_open(view, pairs), None))

    def _rank(self, view: View) -> list[Pair]:
        """Keys only, so that a deleted record's values are not kept here."""
        return [
            _spelled(q.left.key, q.right.key) for q in self._learner.questions(view, self._wanted)
        ]


def _spelled(a: RecordKey, b: RecordKey) -> Pair:
    return min(a, b), max(a, b)


def _open(view: View, pairs: list[Pair]) -> Iterator[Pair]:
    rows = view.row_by_key
    for left, right in pairs:
        if left in rows and right in rows and right not in view.judgements_of(left):
            yield left, right
