"""The judgements in force, kept free of contradictions.

A *hold* is a judgement that no person gave: it keeps records where a split, a join or an undo
left them. Clustering obeys it like any other. Training never sees it, and it yields to an answer.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from msgspec.structs import replace

from stream_er.records import Judgement, RecordKey
from stream_er.storage import Store, state
from stream_er.storage.state import StoredJudgement

KeyPair = tuple[RecordKey, RecordKey]

_MAX_REPLACED = 50  # on one pair, for undoing decisions that each reversed the last


class Judgements:
    """Iterating gives those that people gave."""

    def __init__(self, store: Store, last_number: int) -> None:
        self._store, self.last_number = store, last_number
        self._by_record: dict[RecordKey, dict[RecordKey, StoredJudgement]] = defaultdict(dict)
        self._answers: dict[KeyPair, Judgement] = {}
        self._by_decision: dict[int, set[KeyPair]] = defaultdict(set)
        self.parted: set[KeyPair] = set()  # the pairs that a split judged distinct, less its holds
        for stored in state.read_stored_judgements(store):
            self._index(stored)

    def __iter__(self) -> Iterator[Judgement]:
        return iter(self._answers.values())

    @property
    def has_decisions(self) -> bool:
        return bool(self._by_decision)

    def of(self, key: RecordKey) -> dict[RecordKey, Judgement]:
        """What people have said of a record, by the other record."""
        stored = self.with_holds(key).items()
        return {other: self._answers[item.pair] for other, item in stored if not item.is_hold}

    def with_holds(self, key: RecordKey) -> dict[RecordKey, StoredJudgement]:
        return self._by_record.get(key, {})

    def is_parted(self, key: RecordKey) -> bool:
        return any(item.pair in self.parted for item in self.with_holds(key).values())

    def answer(self, a: RecordKey, b: RecordKey) -> Judgement | None:
        return self._answers.get((min(a, b), max(a, b)))

    def of_decision(self, number: int) -> list[StoredJudgement]:
        """The judgements on the pairs that a decision judged. A later one may have replaced its."""
        return [self._by_record[a][b] for a, b in sorted(self._by_decision.get(number, ()))]

    def contradiction(self, new: Judgement, *, by_holds: bool = False) -> str | None:
        """Why a judgement cannot hold with the others. It replaces any on the same pair."""
        if new.left == new.right:
            return f"{new.left} cannot be judged against itself"
        if new.label is None:
            return None
        smaller, larger = self._smaller_side(new, by_holds)
        if new.label == "distinct":
            if new.left in smaller and new.right in smaller:
                return f"{new.left} and {new.right} are joined by other `match` judgements"
            return None
        bars = {
            (key, other)
            for key in smaller
            for other in self._judged(key, "distinct", new, by_holds)
        }
        others = set(self._matched_with(larger, new, by_holds)) if bars else set()
        for key, other in sorted(bars):
            if other in others:
                return f"{new.left} cannot match {new.right}: {key} is distinct from {other}"
        return None

    def holds_against(self, new: Judgement) -> set[KeyPair]:
        """The `match` holds to lift, so that no chain of them contradicts an answer."""
        if not self.has_decisions or not self.contradiction(new, by_holds=True):
            return set()
        ours, theirs = (
            {
                item.pair
                for key in self._matched_with(end, new, False)
                for item in self.with_holds(key).values()
                if item.is_hold and item.label == "match"
            }
            for end in (new.left, new.right)
        )
        return ours | theirs if new.label == "match" else min(ours, theirs, key=len)

    def set(self, judgement: Judgement) -> None:
        """The pair then belongs to no decision."""
        left, right, label = judgement.left, judgement.right, judgement.label
        self.remove(left, right)
        if label:
            self.last_number += 1
            self.put(
                StoredJudgement(left, right, label, judgement.by, judgement.at, self.last_number)
            )

    def cover(self, stored: StoredJudgement) -> None:
        """Judge a pair for a decision, and keep what that replaces for its undo."""
        if earlier := self.remove(stored.left, stored.right):
            stored = replace(stored, replaced=earlier.latest(_MAX_REPLACED))
        if not stored.is_hold:
            self.last_number += 1
            stored = replace(stored, number=self.last_number)
        self.put(stored)

    def put(self, stored: StoredJudgement) -> None:
        """The pair must have no judgement."""
        self._store.staged[state.judgement_key(stored)] = state.encode(stored)
        self._index(stored)

    def remove(self, a: RecordKey, b: RecordKey) -> StoredJudgement | None:
        if (stored := self.with_holds(a).get(b)) is None:
            return None
        self._store.staged[state.judgement_key(stored)] = None
        for key, other in (a, b), (b, a):
            del self._by_record[key][other]
            if not self._by_record[key]:
                del self._by_record[key]
        pair = stored.pair
        self._answers.pop(pair, None)
        self.parted.discard(pair)
        for number in stored.decisions:
            self._by_decision[number].remove(pair)
            if not self._by_decision[number]:
                del self._by_decision[number]
        return stored

    def forget(self, key: RecordKey) -> None:
        for other in list(self.with_holds(key)):
            self.remove(key, other)

    def _index(self, stored: StoredJudgement) -> None:
        pair = left, right = stored.pair
        self._by_record[left][right] = self._by_record[right][left] = stored
        for number in stored.decisions:
            self._by_decision[number].add(pair)
        if not stored.is_hold:
            self._answers[pair] = stored.judgement
            if stored.decision and stored.label == "distinct":
                self.parted.add(pair)

    def _smaller_side(
        self, new: Judgement, by_holds: bool
    ) -> tuple[frozenset[RecordKey], RecordKey]:
        """The records matched with one end, and the other end. The larger side is not walked."""
        lefts: list[RecordKey] = []
        rights: list[RecordKey] = []
        for left, right in zip_longest(
            *(self._matched_with(k, new, by_holds) for k in (new.left, new.right))
        ):
            if left is None:
                return frozenset(lefts), new.right
            lefts.append(left)
            if right is None:
                break
            rights.append(right)
        return frozenset(rights), new.left

    def _matched_with(
        self, start: RecordKey, replaced: Judgement, by_holds: bool
    ) -> Iterator[RecordKey]:
        yield start
        reached, frontier = {start}, [start]
        while frontier:
            for other in self._judged(frontier.pop(), "match", replaced, by_holds):
                if other not in reached:
                    reached.add(other)
                    frontier.append(other)
                    yield other

    def _judged(
        self, key: RecordKey, label: str, replaced: Judgement, by_holds: bool
    ) -> Iterator[RecordKey]:
        pair = {replaced.left, replaced.right}
        for other, item in self.with_holds(key).items():
            if item.label == label and (by_holds or not item.is_hold) and {key, other} != pair:
                yield other
