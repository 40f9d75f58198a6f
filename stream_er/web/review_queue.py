"""Hands out pairs to review, each to one reviewer at a time."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from stream_er.engine import View
from stream_er.queries.reviews import ActiveLearner
from stream_er.records import RecordKey
from stream_er.web.backend import Backend, CachedQuery

Pair = tuple[RecordKey, RecordKey]


@dataclass
class _Reviewer:
    expires: float = 0.0
    # Oldest first. Answered pairs stay, so that an undo brings one back to the same reviewer.
    held: list[Pair] = field(default_factory=list)
    skipped: set[Pair] = field(default_factory=set)
    answered: set[Pair] = field(default_factory=set)  # while the worker has yet to apply that

    def resume(self, pair: Pair) -> None:
        self.held = [pair, *(other for other in self.held if other != pair)]
        self.skipped.discard(pair)
        self.answered.discard(pair)


class ReviewQueue:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._reviewers: dict[str, _Reviewer] = {}
        self._learner = ActiveLearner()
        self._enough = CachedQuery(backend, self._learner.has_learned_enough)
        self._assigning = asyncio.Lock()

    async def next_pair(
        self, name: str, skip: Pair | None, answered: Pair | None, resume: Pair | None
    ) -> Pair | None:
        """The reviewer's unanswered pair, one that another skipped, or the most useful free one."""
        async with self._assigning:
            reviewer = self._check_in(name)
            if skip and (skipped := _spelled(*skip)) in reviewer.held:
                reviewer.held.remove(skipped)
                reviewer.skipped.add(skipped)
            if answered:
                reviewer.answered.add(_spelled(*answered))
            if resume:
                reviewer.resume(_spelled(*resume))
            unanswered = [pair for pair in reviewer.held if pair not in reviewer.answered]
            if pair := await self._first_open(unanswered):
                return pair
            everyone = self._reviewers.values()
            taken = reviewer.skipped.union(
                *(other.answered.union(other.held) for other in everyone)
            )
            passed = set[Pair]().union(*(other.skipped for other in everyone))
            pair = await self._first_open(sorted(passed - taken))
            if pair := pair or await self._backend.read(lambda v: self._most_useful(v, taken)):
                reviewer.held.append(pair)
            return pair

    async def has_learned_enough(self) -> bool:
        return await self._enough.get()

    def _check_in(self, name: str) -> _Reviewer:
        now = time.monotonic()
        self._reviewers = {key: r for key, r in self._reviewers.items() if r.expires > now}
        reviewer = self._reviewers.setdefault(name, _Reviewer())
        reviewer.expires = now + self._backend.settings.web.lease_seconds
        return reviewer

    async def _first_open(self, pairs: list[Pair]) -> Pair | None:
        return await self._backend.read(lambda view: next(_open(view, pairs), None))

    def _most_useful(self, view: View, taken: set[Pair]) -> Pair | None:
        """In the light of every answer so far."""
        questions = self._learner.questions(view, 1, list(_open(view, taken)))
        return next((_spelled(q.left.key, q.right.key) for q in questions), None)


def _spelled(a: RecordKey, b: RecordKey) -> Pair:
    return min(a, b), max(a, b)


def _open(view: View, pairs: Iterable[Pair]) -> Iterator[Pair]:
    rows = view.row_by_key
    for left, right in pairs:
        if left in rows and right in rows and not view.answer(left, right):
            yield left, right
