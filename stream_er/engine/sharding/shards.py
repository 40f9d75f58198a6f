"""The engine's end of the link to its shards: who has answered what, and who has lost all."""

from collections import deque
from collections.abc import Sequence
from itertools import count
from typing import Protocol, Self
from weakref import WeakKeyDictionary, WeakValueDictionary

from stream_er.engine.sharding.protocol import Open, Reply, Request, Run
from stream_er.engine.sharding.shard import Shard


class Link(Protocol):
    """Keeps requests in order. A shard that may have missed one says so when it is back."""

    def send(self, request: Request, shards: Sequence[int]) -> None: ...

    def receive(self, awaited: Sequence[int]) -> Reply:
        """Wait for the next reply of any shard. `awaited` is only for telling an operator."""


class LocalLink:
    """Shards in this process. They give the same answers as those of a service."""

    def __init__(self, shard_count: int) -> None:
        self.shards = [Shard(number) for number in range(shard_count)]
        self.replies: deque[Reply] = deque()

    def send(self, request: Request, shards: Sequence[int]) -> None:
        self.replies += filter(None, (self.shards[number].answer(request) for number in shards))

    def receive(self, awaited: Sequence[int]) -> Reply:
        return self.replies.popleft()


class Call:
    """Collects the answers to one request, for as long as anything refers to it."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.answers: dict[int, bytes] = {}  # by shard


class Shards:
    def __init__(self, shard_count: int, link: Link, term: int = 1) -> None:
        self.count = shard_count
        self._link, self._term = link, term
        self._last_call = 0
        self._calls: WeakValueDictionary[int, Call] = WeakValueDictionary()
        self._generations: WeakKeyDictionary[object, int] = WeakKeyDictionary()
        self._names = count(1)
        self._lost_at = [0] * shard_count  # what the calls up to this one built is gone

    @classmethod
    def local(cls, shard_count: int) -> Self:
        return cls(shard_count, LocalLink(shard_count))

    def call(self, tables: object, work: Open | Run, shards: Sequence[int]) -> Call:
        """The shards drop what they hold for `tables` once that object is gone."""
        if tables not in self._generations:
            self._generations[tables] = next(self._names)
        self._last_call += 1
        call = self._calls[self._last_call] = Call(self._last_call)
        name, kept = self._generations[tables], list(self._generations.values())
        self._link.send(Request(self._term, call.number, name, kept, work), shards)
        return call

    def has_lost(self, shard: int, call: int) -> bool:
        return call <= self._lost_at[shard]

    def wait(self, calls: dict[int, Call]) -> None:
        """Until each shard has answered its call, or never will."""
        while awaited := [
            shard
            for shard, call in calls.items()
            if shard not in call.answers and not self.has_lost(shard, call.number)
        ]:
            self._note(self._link.receive(awaited))

    def _note(self, reply: Reply) -> None:
        if reply.shard >= self.count:
            return  # from before the count was changed
        if reply.call is None:
            self._lost_at[reply.shard] = self._last_call
        elif reply.term != self._term:
            return
        elif reply.found is not None:
            # The answer depends on the request alone, so it is right whichever worker gave it.
            if call := self._calls.get(reply.call):
                call.answers[reply.shard] = reply.found
        elif not self.has_lost(reply.shard, reply.call):
            self._lost_at[reply.shard] = self._last_call
