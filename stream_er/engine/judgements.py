"""The judgements in force, kept free of contradictions."""

from collections import defaultdict
from collections.abc import Iterator

from stream_er.engine import state
from stream_er.records import Judgement, RecordKey
from stream_er.storage import Store


class Judgements:
    def __init__(self, store: Store) -> None:
        self._store = store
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
        lefts = self._matched_with(new.left, new)
        if new.label == "distinct":
            if new.right in lefts:
                return f"{new.left} and {new.right} are joined by other `match` judgements"
            return None
        rights = self._matched_with(new.right, new)
        for key in sorted(lefts):
            for other, judgement in sorted(self._others(key, new).items()):
                if judgement.label == "distinct" and other in rights:
                    return f"{new.left} cannot match {new.right}: {key} is distinct from {other}"
        return None

    def set(self, judgement: Judgement) -> None:
        stored_key = state.JUDGEMENTS + state.encode(sorted((judgement.left, judgement.right)))
        self._store.staged[stored_key] = state.encode(judgement) if judgement.label else None
        for key, other in (judgement.left, judgement.right), (judgement.right, judgement.left):
            self._by_record[key][other] = judgement
            if judgement.label is None:
                del self._by_record[key][other]
                if not self._by_record[key]:
                    del self._by_record[key]

    def forget(self, key: RecordKey) -> None:
        for other in list(self.of(key)):
            self.set(Judgement(key, other, None))

    def _others(self, key: RecordKey, replaced: Judgement) -> dict[RecordKey, Judgement]:
        pair = {replaced.left, replaced.right}
        return {other: kept for other, kept in self.of(key).items() if {key, other} != pair}

    def _matched_with(self, start: RecordKey, replaced: Judgement) -> frozenset[RecordKey]:
        reached, frontier = {start}, [start]
        while frontier:
            for other, judgement in self._others(frontier.pop(), replaced).items():
                if judgement.label == "match" and other not in reached:
                    reached.add(other)
                    frontier.append(other)
        return frozenset(reached)
