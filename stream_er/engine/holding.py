"""Judging pairs, so that clustering puts records where a person wants them and moves no other."""

from collections.abc import Iterable

import numpy as np

from stream_er.entities.graph import DISTINCT, MATCH, NONE
from stream_er.entities.resolver import Resolver
from stream_er.kernels import Array, distinct
from stream_er.records import Judgement, Label
from stream_er.records.causes import Attribution
from stream_er.storage.catalog import Catalog
from stream_er.storage.judgements import Judgements, KeyPair
from stream_er.storage.state import StoredJudgement

CODES = {"match": MATCH, "distinct": DISTINCT, None: NONE}
MAX_LABELS = 3  # that one split or join gives to training
_SPARING_ROUNDS = 4  # each costs a clustering. After them, every record in reach is held.


class Holder:
    """Keeps the stored judgements and the resolver's in step. The caller reclusters."""

    def __init__(self, catalog: Catalog, judgements: Judgements, resolver: Resolver) -> None:
        self._catalog, self._judgements, self._resolver = catalog, judgements, resolver

    def answer(self, judgement: Judgement) -> None:
        """Apply a person's judgement, and lift the holds that go against it."""
        a, b = map(self._catalog.row_of, (judgement.left, judgement.right))
        entities = self._resolver.entities
        if (
            judgement.label == "match"
            and self._judgements.has_decisions
            and entities[a] != entities[b]
        ):
            pairs = self._between(*map(self._resolver.members, (a, b)))
            barred = self._judged(pairs[pairs["judgement"] == DISTINCT])
            self._lift({item.pair for item in barred if item.is_hold})
        self._lift(self._judgements.holds_against(judgement))
        self._judgements.set(judgement)
        self._resolver.judge(a, b, CODES[judgement.label])

    def _between(self, ours: Array, theirs: Array) -> Array:
        """The pairs of two sets of rows, the best scored first."""
        ours, theirs = sorted((ours, theirs), key=len)
        pairs = self._resolver.pairs_of(ours)
        pairs = pairs[np.isin(pairs["earlier"], theirs) | np.isin(pairs["later"], theirs)]
        score = np.where(pairs["scored"], -pairs["score"].astype(int), 2**15)
        return pairs[np.lexsort((pairs["later"], pairs["earlier"], score))]

    def _judged(self, pairs: Array) -> list[StoredJudgement]:
        keys, of = self._catalog.keys, self._judgements.with_holds
        return [of(keys[a])[keys[b]] for a, b in _ends(pairs)]

    def state(
        self, ours: Array, theirs: Array, label: Label, number: int, why: Attribution
    ) -> None:
        """Judge two sets of rows for a decision. Their closest pairs become labels."""
        pairs = self._between(ours, theirs)
        is_contrary = ~np.isin(pairs["judgement"], (NONE, CODES[label]))
        answers = [not item.is_hold for item in self._judged(pairs[is_contrary])]
        is_label = np.arange(len(pairs)) < MAX_LABELS
        is_label[is_contrary] |= np.array(answers, bool)  # a label that was wrong is put right
        labelled = _ends(pairs[is_label]) or [(int(ours[0]), int(theirs[0]))]
        self._cover(labelled, label, number, why, is_hold=False)
        is_held = is_contrary | (_are_links(pairs) & (label == "distinct"))
        self._cover(_ends(pairs[is_held & ~is_label]), label, number, why)

    def retract(self, number: int) -> Array:
        """Put back what a decision's judgements replaced. Gives the rows that they were on."""
        judged = self._judgements.of_decision(number)
        for item in judged:
            self._judgements.remove(item.left, item.right)
            if earlier := item.without(number):
                self._judgements.put(earlier)
        self._sync(item.pair for item in judged)
        rows = self._catalog.row_by_key
        return np.array([rows[key] for item in judged for key in item.pair], np.int64)

    def clusters_without(self, rows: Array, number: int) -> Array:
        """A label for each of an entity's rows, were a decision's judgements retracted."""
        row_of, judged = self._catalog.row_of, []
        for item in self._judgements.of_decision(number):
            judged.append((row_of(item.left), row_of(item.right), _code(item.without(number))))
        return self._resolver.clusters_if(rows, judged)

    def settle(self, rows: Array, number: int, why: Attribution) -> None:
        """Add holds until clustering gives the entities that the resolver's rows now name.

        It asks clustering each time, and so needs to know none of its rules.
        """
        pairs = self._resolver.pairs_of(rows)
        pairs = pairs[pairs["judgement"] != NONE]
        is_inside = self._are_inside(pairs)
        is_contrary = is_inside != (pairs["judgement"] == MATCH)
        self._cover(_ends(pairs[is_contrary & is_inside]), "match", number, why)
        self._cover(_ends(pairs[is_contrary & ~is_inside]), "distinct", number, why)
        for attempt in range(_SPARING_ROUNDS + 1):
            rows, labels, pairs = self._resolver.foresee(rows)
            entities, is_last = self._resolver.entities[rows], attempt == _SPARING_ROUNDS
            crossing = pairs[_are_links(pairs) & ~self._are_inside(pairs)]
            a, b = (labels[np.searchsorted(rows, crossing[end])] for end in ("earlier", "later"))
            merging, loose = crossing[a == b], _chains(rows, entities, labels)
            if not (len(merging) or loose):
                return
            if is_last:
                merging, loose = crossing, _chains(rows, entities, rows)
            self._cover(_ends(merging), "distinct", number, why)
            if is_last or not len(merging):  # barring a merge often mends a break
                self._cover(loose, "match", number, why)

    def uphold(self) -> None:
        """Before reclustering, bar new links between two entities that a split has parted."""
        if not self._judgements.parted:
            return
        entities, pairs = (
            self._resolver.entities,
            self._resolver.pairs_of(distinct(self._resolver.seeds)),
        )
        crossing = _ends(pairs[_are_links(pairs) & ~self._are_inside(pairs)])
        splits = {}
        for left, right in sorted(self._judgements.parted) if crossing else ():
            parted = frozenset(entities[self._catalog.row_of(key)] for key in (left, right))
            splits[parted] = self._judgements.with_holds(left)[right]
        for a, b in crossing:
            if split := splits.get(frozenset((entities[a], entities[b]))):
                why = Attribution("judgement", split.at, by=split.by)
                self._cover([(a, b)], "distinct", split.decision, why)

    def _are_inside(self, pairs: Array) -> Array:
        entities = self._resolver.entities
        return np.asarray(entities[pairs["earlier"]] == entities[pairs["later"]])

    def _cover(
        self,
        ends: list[tuple[int, int]],
        label: Label,
        number: int,
        why: Attribution,
        *,
        is_hold: bool = True,
    ) -> None:
        keys, judged = self._catalog.keys, []
        for a, b in ends:
            left, right = sorted((keys[a], keys[b]))
            standing = self._judgements.with_holds(left).get(right)
            if not (is_hold and standing and standing.label == label):
                told = label, why.by, why.at, 0, number, is_hold
                self._judgements.cover(StoredJudgement(left, right, *told))
                judged.append((a, b, CODES[label]))
        self._resolver.judge_all(judged)

    def _lift(self, pairs: set[KeyPair]) -> None:
        for pair in pairs:
            self._judgements.remove(*pair)
        self._sync(pairs)

    def _sync(self, pairs: Iterable[KeyPair]) -> None:
        rows, judged = self._catalog.row_by_key, []
        for left, right in pairs:
            stored = self._judgements.with_holds(left).get(right)
            judged.append((rows[left], rows[right], _code(stored)))
        self._resolver.judge_all(judged)


def _code(stored: StoredJudgement | None) -> int:
    return CODES[stored.label if stored else None]


def _ends(pairs: Array) -> list[tuple[int, int]]:
    return list(dict.fromkeys(pairs[["earlier", "later"]].tolist()))


def _are_links(pairs: Array) -> Array:
    """Of the pairs that no judgement decides."""
    is_scored_so = pairs["scored"] & (pairs["bond"] | (pairs["score"] >= 0))
    return np.asarray((pairs["ruled"] | is_scored_so) & (pairs["judgement"] == NONE))


def _chains(rows: Array, entities: Array, labels: Array) -> list[tuple[int, int]]:
    """Pairs that connect the clusters of each entity, by their oldest rows."""
    firsts = np.sort(np.unique(entities << 32 | labels, return_index=True)[1])
    firsts = firsts[np.argsort(entities[firsts], kind="stable")]
    is_continued = entities[firsts[1:]] == entities[firsts[:-1]]
    ends = rows[firsts[:-1]][is_continued], rows[firsts[1:]][is_continued]
    return list(zip(ends[0].tolist(), ends[1].tolist(), strict=True))
