"""The rules of entities in plain Python, from scratch and with no regard for speed.

It shares only constants with the resolver. A record is any hashable name.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import chain

from stream_er.entities.clustering import (
    HIGHEST_SCORE,
    LINKS_PER_OBJECTION,
    LOWEST_SCORE,
    OBJECTION_SCORE,
    SUPPORT_PER_DOUBLING,
    SURE_SCORE,
    TIE_MARGIN,
)
from stream_er.entities.rivals import NO_RIVAL


@dataclass
class Pair:
    earlier: Hashable
    later: Hashable
    first_score: int | None = None
    bond: bool = False
    label: str | None = None
    score: int | None = None

    @property
    def ends(self):
        return frozenset((self.earlier, self.later))

    @property
    def is_link(self):
        if self.label:
            return self.label == "match"
        return self.bond or self.score >= 0


class Oracle:
    """`ties` has every record, oldest first. `unique` has the source of those in unique sources."""

    def __init__(self, ties, unique, stored_pairs, name_of, labels, rival_weights):
        self.ties, self.unique = ties, unique
        pairs = {}
        for stored in stored_pairs[stored_pairs["scored"]]:
            facts = stored[["earlier", "later", "first_score", "bond"]].tolist()
            pair = Pair(name_of[facts[0]], name_of[facts[1]], *facts[2:])
            assert pair.ends not in pairs and pair.ends <= ties.keys()
            pairs[pair.ends] = pair
        for pair in pairs.values():
            pair.score = self._score(pair, pairs.values(), rival_weights)
        for ends, label in labels.items():
            pairs.setdefault(ends, Pair(*ends)).label = label
        self.pairs = sorted(pairs.values(), key=self._tie)
        self._bonded = {pair.later for pair in self.pairs if pair.bond}
        self.group_of = {record: frozenset([record]) for record in ties}
        self._cluster()

    @property
    def entities(self):
        return set(self.group_of.values())

    @property
    def matches(self):
        return {p.ends for p in self.pairs if p.is_link and p.later in self.group_of[p.earlier]}

    @property
    def reviews(self):
        """While the queue has room."""
        return {
            max(plausible, key=lambda pair: (pair.score, self._tie(pair))).ends
            for pairs in self._between().values()
            if not any(pair.label == "distinct" for pair in pairs)
            and (plausible := [pair for pair in pairs if pair.score >= -139])
        }

    def check_ids(self, before, after, last_id):
        """`before` and `after` give each record's id, as a number, around one change."""
        inherited = defaultdict(list)
        shares = defaultdict(Counter)
        for record in self.ties:
            if record in before:
                shares[before[record]][self.group_of[record]] += 1
        for old, share in shares.items():
            inherited[share.most_common(1)[0][0]].append(old)  # on a tie, the first seen
        for group in self.entities:
            (found,) = {after[record] for record in group}
            assert found == min(inherited[group]) if inherited[group] else found > last_id

    def _score(self, pair, pairs, weights):
        score = pair.first_score
        unique_ends = [end for end in pair.ends if end in self.unique]
        if unique_ends:
            rivals = [
                other.first_score
                for end in unique_ends
                for other in pairs
                if other is not pair and other.ends & pair.ends - {end}
                if [self.unique.get(r) for r in other.ends - pair.ends] == [self.unique[end]]
            ]
            own, mutual = score / 100, len(unique_ends) == 2
            margin = own - max([NO_RIVAL * 100, *rivals]) / 100
            near, clear = max(-0.5, min(margin, 0.5)), max(0, min(margin, 3))
            features = 1, own, min(margin, 0), near, clear, mutual
            total = 0.0
            for weight, feature in zip(weights, features, strict=True):
                total += weight * feature
            score = round(total * 100)
        return score

    def _tie(self, pair):
        low, high = sorted(self.ties[end] for end in pair.ends)
        return low // 2, high

    def _between(self):
        between = defaultdict(list)
        for pair in self.pairs:
            groups = frozenset((self.group_of[pair.earlier], self.group_of[pair.later]))
            if len(groups) == 2:
                between[groups].append(pair)
        return between

    def _merge(self, a, b):
        self.group_of.update(dict.fromkeys(chain(a, b), a | b))

    def _size(self, group):
        return len(group - self._bonded)

    def _incompatible(self, a, b, between):
        sources = [{self.unique[r] for r in group if r in self.unique} for group in (a, b)]
        pairs = between.get(frozenset((a, b)), [])
        scores = [pair.score for pair in pairs if pair.score is not None]
        links = sum(score >= 0 for score in scores)
        objections = sum(score <= OBJECTION_SCORE for score in scores)
        return (
            bool(sources[0] & sources[1])
            or any(pair.label == "distinct" for pair in pairs)
            or objections * LINKS_PER_OBJECTION > links
        )

    def _cluster(self):
        for pair in self.pairs:
            if pair.label == "match":
                self._merge(self.group_of[pair.earlier], self.group_of[pair.later])
        for pair in self.pairs:
            groups = self.group_of[pair.earlier], self.group_of[pair.later]
            if pair.bond and not self._incompatible(*groups, self._between()):
                self._merge(*groups)
        undecided = set()
        while self._step(undecided):
            pass

    def _step(self, undecided):
        between = self._between()
        scores = {
            groups: [
                max(LOWEST_SCORE, min(p.score, HIGHEST_SCORE)) for p in pairs if p.score is not None
            ]
            for groups, pairs in between.items()
        }
        means = {groups: sum(them) / len(them) for groups, them in scores.items() if them}
        for groups in sorted(means, key=lambda groups: -means[groups]):  # already in order of tie
            a, b = groups
            support = SUPPORT_PER_DOUBLING * math.log2(max(1, min(self._size(a), self._size(b))))
            if (
                groups & undecided
                or sum(scores[groups]) < support
                or self._incompatible(a, b, between)
            ):
                continue
            enough = max(0, 0.85 * sum(scores[groups]) / len(scores[groups]) - TIE_MARGIN)
            doubtful = {
                group
                for group, suitor in ((a, b), (b, a))
                for others, mean in means.items()
                if group in others and suitor not in others and mean >= enough
                for other in others - {group}
                if self._size(group) <= self._size(suitor)
                and (
                    self._incompatible(other, suitor, between)
                    or (enough >= SURE_SCORE and means.get(frozenset((other, suitor)), 0) < 0)
                )
                and not self._incompatible(other, group, between)
            }
            undecided |= doubtful
            if not doubtful:
                self._merge(a, b)
            return True
        return False


def contradicts(labels):
    """Whether `match` labels join two records that are labelled `distinct`."""
    groups = []
    for ends in (ends for ends, label in labels.items() if label == "match"):
        joined = ends.union(*(group for group in groups if group & ends))
        groups = [group for group in groups if not group & ends] + [joined]
    distinct = [ends for ends, label in labels.items() if label == "distinct"]
    return any(ends <= group for ends in distinct for group in groups)


def partition(id_of):
    groups = defaultdict(set)
    for record, entity in id_of.items():
        groups[entity].add(record)
    return set(map(frozenset, groups.values()))
