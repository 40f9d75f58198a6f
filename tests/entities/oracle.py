"""The rules of entities in plain Python, from scratch and with no regard for speed.

It shares only constants with the resolver. A record is any hashable name.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import chain

from stream_er.entities.clustering import (
    ALLOWANCE,
    BETWEEN_PER_OWN,
    ENOUGH_ALONE,
    HIGHEST_SCORE,
    LINKS_PER_OBJECTION,
    LOWEST_SCORE,
    MANY_LINKS,
    OBJECTION_SCORE,
    SURE_SCORE,
    TIE_MARGIN,
    WITHIN_PER_BETWEEN,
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
    def counted_score(self):
        return max(LOWEST_SCORE, min(self.score or 0, HIGHEST_SCORE))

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
            pairs.setdefault(ends, Pair(*sorted(ends, key=list(ties).index))).label = label
        self.pairs = sorted(pairs.values(), key=self._tie)
        self._bonded = {pair.later for pair in self.pairs if pair.bond}
        self._cluster(waiting=set())
        if strays := self._strays():
            self._cluster(strays)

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

    def _within(self, group):
        inside = sum(pair.counted_score for pair in self.pairs if pair.ends <= group)
        return inside - sum(p.counted_score for p in self.pairs if p.bond and p.later in group)

    def _is_slight(self, scores, group):
        return (
            sum(score >= 0 for score in scores) < MANY_LINKS
            and sum(scores) < ENOUGH_ALONE * len(scores)
            and (sum(scores) + ALLOWANCE) * WITHIN_PER_BETWEEN < self._within(group)
        )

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

    def _strays(self):
        def own(record):
            pairs = [p for p in self.pairs if record in p.ends]
            if record in self._bonded or any(p.label == "match" for p in pairs):
                return math.inf
            return sum(
                p.counted_score for p in pairs if p.ends <= self.group_of[record] and not p.bond
            )

        strays = set()
        for pairs in self._between().values():
            total = sum(p.counted_score for p in pairs if not (p.label or p.bond))
            for pair in pairs:
                stray = min(pair.later, pair.earlier, key=own)
                if pair.label == "distinct" and 0 < BETWEEN_PER_OWN * own(stray) < total:
                    strays.add(stray)
        return strays

    def _cluster(self, waiting):
        self.group_of = {record: frozenset([record]) for record in self.ties}
        for pair in self.pairs:
            if pair.label == "match":
                self._merge(self.group_of[pair.earlier], self.group_of[pair.later])
        for pair in self.pairs:
            groups = self.group_of[pair.earlier], self.group_of[pair.later]
            if pair.bond and not self._incompatible(*groups, self._between()):
                self._merge(*groups)
        undecided = set()
        for left_out in (waiting, set()):
            while self._step(undecided, left_out):
                pass

    def _step(self, undecided, waiting):
        between = self._between()
        scores = {
            groups: [pair.counted_score for pair in pairs if pair.score is not None]
            for groups, pairs in between.items()
        }
        means = {
            groups: sum(them) / len(them)
            for groups, them in scores.items()
            if them and not any(group & waiting for group in groups)
        }
        for groups in sorted(means, key=lambda groups: -means[groups]):  # already in order of tie
            a, b = groups
            if (
                groups & undecided
                or means[groups] < 0
                or all(self._is_slight(scores[groups], group) for group in groups)
                or self._incompatible(a, b, between)
            ):
                continue
            enough = max(0, 0.85 * sum(scores[groups]) / len(scores[groups]) - TIE_MARGIN)
            links = sum(score >= 0 for score in scores[groups])
            support = sum(scores[groups]) if links >= MANY_LINKS else 0
            doubtful = {
                group
                for group, suitor in ((a, b), (b, a))
                for others, mean in means.items()
                if group in others and suitor not in others and mean >= enough
                for other in others - {group}
                if self._size(group) <= self._size(suitor)
                and sum(scores[others]) * WITHIN_PER_BETWEEN >= max(self._within(group), support)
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
