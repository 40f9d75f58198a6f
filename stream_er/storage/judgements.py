"""The judgements in force, kept free of contradictions."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from stream_er.records import Judgement, RecordKey
from stream_er.storage import Store, state


class Judgements:
    def __init__(self, store: Store, last_number: int) -> None:
        self._store, self.last_number = store, last_number
        self._by_record: dict[RecordKey, dict[RecordKey, Judgement]] = defaultdict(dict)
        for judgement in state.read_judgements(store):
            self._by_record[judgement.left][judgement.right] = judgement
            self._by_record[judgement.right][judgement.left] = judgement

    def __iter__(self) -> Iterator[Judgement]:
        for key, judgements in self._by_record.items():
            yield from (judgement for other, judgement in judgements.items() if key < other)

    def of(self, key: RecordKey) -> dict[RecordKey, Judgement]:
        """A record's judgements, by the other record."""
        return self._by_record.get(key, {})

    def contradiction(self, new: Judgement) -> str | None:
        """Why a judgement cannot hold with the others. It replaces any on the same pair."""
        if new.left == new.right:
            return f"{new.left} cannot be judged against itself"
        if new.label is None:
            return None
        smaller, larger = self._smaller_side(new)
        if new.label == "distinct":
            if new.left in smaller and new.right in smaller:
                return f"{new.left} and {new.right} are joined by other `match` judgements"
            return None
        bars = {
            (key, other)
            for key in smaller
            for other, judgement in self.of(key).items()
            if judgement.label == "distinct" and {key, other} != {new.left, new.right}
        }
        others = set(self._matched_with(larger, new)) if bars else set()
        for key, other in sorted(bars):
            if other in others:
                return f"{new.left} cannot match {new.right}: {key} is distinct from {other}"
        return None

    def set(self, judgement: Judgement) -> None:
        stored = None
        if judgement.label:
            self.last_number += 1
            stored = state.pack_judgement(judgement, self.last_number)
        self._store.staged[state.judgement_key(judgement)] = stored
        for key, other in (judgement.left, judgement.right), (judgement.right, judgement.left):
            self._by_record[key][other] = judgement
            if judgement.label is None:
                del self._by_record[key][other]
                if not self._by_record[key]:
                    del self._by_record[key]

    def forget(self, key: RecordKey) -> None:
        for other in list(self.of(key)):
            self.set(Judgement(key, other, None))

    def _smaller_side(self, new: Judgement) -> tuple[frozenset[RecordKey], RecordKey]:
        """The records matched with one end, and the other end. The larger side is not walked."""
        lefts: list[RecordKey] = []
        rights: list[RecordKey] = []
        for left, right in zip_longest(
            *(self._matched_with(k, new) for k in (new.left, new.right))
        ):
            if left is None:
                return frozenset(lefts), new.right
            lefts.append(left)
            if right is None:
                break
            rights.append(right)
        return frozenset(rights), new.left

    def _matched_with(self, start: RecordKey, replaced: Judgement) -> Iterator[RecordKey]:
        yield start
        reached, frontier, pair = {start}, [start], {replaced.left, replaced.right}
        while frontier:
            key = frontier.pop()
            for other, judgement in self.of(key).items():
                if judgement.label == "match" and other not in reached and {key, other} != pair:
                    reached.add(other)
                    frontier.append(other)
                    yield other
