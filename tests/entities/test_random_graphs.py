"""The resolver alone, on random scores with ties, objections and bonds, against the oracle."""

import random

import numpy as np
import pytest

from stream_er.entities import changes as change
from stream_er.entities.arrivals import MAX_DEBT
from stream_er.entities.clustering import OBJECTION_SCORE
from stream_er.entities.graph import DISTINCT, MATCH, NONE, SCORED
from stream_er.entities.packing import pack
from stream_er.entities.resolver import Resolver
from stream_er.entities.stepping import NO_ROW, REMOVAL, RENEWAL, Plan, RowStep
from tests.entities.oracle import Oracle, contradicts, partition

WEIGHTS = np.array([-0.2, 1.0, 2.0, 1.0, 0.3, 0.1])
CODES = {"match": MATCH, "distinct": DISTINCT, None: NONE}
SCORES = [-900, -300, -140, -139, -20, -1, 0, 0, 30, 60, 100, 100, 150, 300, 300, 340, 900, 2000]


def moved(ends, old, new):
    return frozenset(new if row == old else row for row in ends)


class World:
    def __init__(self, seed, unique_share, crowd_share=0.0, debt=0):
        self.dice, self.seed = random.Random(seed), seed
        self.unique_share, self.crowd_share = unique_share, crowd_share
        self.resolver = Resolver(WEIGHTS, debt=debt)
        self.ties, self.unique, self.labels, self.crowd = {}, {}, {}, set()
        self.row_count = self.model = 0
        self.ids, self.matches, self.reviews = {}, set(), set()

    def score(self, rows, partners):
        lines = []
        for row, partner in zip(map(int, rows), map(int, partners), strict=True):
            dice = random.Random(hash((self.seed, self.model, *sorted((row, partner)))))
            in_crowd = len({row, partner} & self.crowd)
            scores = [SCORES, SCORES[:10], [*SCORES[-4:] * 5, 0, -140]][in_crowd]
            if dice.random() < (0.02 if in_crowd == 2 else 0.08):
                scores = [OBJECTION_SCORE, OBJECTION_SCORE, OBJECTION_SCORE + 1]
            if self.unique.get(row, -1) != self.unique.get(partner):
                lines.append((row, partner, dice.choice(scores)))
        return np.array(lines, SCORED)

    def candidates(self, row, among):
        others = [other for other in among if other != row]
        partners = set(self.dice.sample(others, min(len(others), self.dice.randrange(4))))
        if row in self.crowd:
            crowd = [other for other in others if other in self.crowd]
            partners |= set(self.dice.sample(crowd, min(len(crowd), 3)))
        return self.score([row] * len(partners), sorted(partners))

    def new_row(self, tie, source):
        row, self.row_count = self.row_count, self.row_count + 1
        self.ties[row] = tie
        if source:
            self.unique[row] = source
        if self.dice.random() < (0.1 if source else 1) * self.crowd_share:
            self.crowd.add(row)
        self.resolver.describe_rows(np.array([row]), np.array([tie]), np.array([source]))
        return row

    def add(self):
        source = self.dice.choice([1, 2]) if self.dice.random() < self.unique_share else 0
        row = self.new_row(self.dice.getrandbits(32), source)
        self.resolver.admit(np.array([row]), self.candidates(row, self.ties), self.score)

    def _leave(self, rows):
        neighbours = self.resolver.neighbours(np.array(rows))
        for row in rows:
            del self.ties[row]
        scored = [self.candidates(row, self.ties) for row in neighbours.tolist()]
        scored.append(self.score(*self.resolver.bridges(neighbours)))
        return scored

    def _take(self, kind, gone, new, scored):
        scored = np.concatenate(scored)
        plan = Plan.of([RowStep(kind, gone, new)], [()], scored, [len(scored)])
        self.resolver.follow(plan, self.score, is_checked=True)

    def delete(self):
        rows = sorted(self.dice.sample(list(self.ties), self.dice.choice([1, 1, 1, 3])))
        self._take(REMOVAL, rows, NO_ROW, self._leave(rows))
        self.labels = {ends: label for ends, label in self.labels.items() if not ends & set(rows)}

    def _succeed(self, old, tie):
        new = self.new_row(tie, self.unique.get(old, 0))
        self.ids[new] = self.ids.pop(old)
        self.labels = {moved(ends, old, new): label for ends, label in self.labels.items()}
        return new

    def update(self):
        old = self.dice.choice(list(self.ties))
        tie, scored = self.ties[old], self._leave([old])
        new = self._succeed(old, tie)
        self._take(REMOVAL, [old], new, [*scored, self.candidates(new, self.ties)])

    def renew(self):
        old = self.dice.choice(list(self.ties))
        new = self._succeed(old, self.ties.pop(old))
        self.matches = {moved(ends, old, new) for ends in self.matches}
        self.reviews = {ends for ends in self.reviews if old not in ends}  # they are asked again
        self._take(RENEWAL, [old], new, [self.score([], [])])

    def _label(self, a, b, label):
        self.labels[frozenset((a, b))] = label
        if label is None:
            del self.labels[frozenset((a, b))]
        self.resolver.judge(a, b, CODES[label])

    def judge(self):
        known = self.dice.choice([self.labels, self.matches, self.reviews, ()])
        ends = sorted(map(sorted, known))
        a, b = self.dice.choice(ends) if ends else self.dice.sample(list(self.ties), 2)
        label = self.dice.choice(list(CODES))
        if not contradicts({**self.labels, frozenset((a, b)): label}):
            self._label(a, b, label)
            self.resolver.recluster()

    def rematch(self):
        self.model += 1
        scored = np.concatenate([self.candidates(row, self.ties) for row in self.ties])
        self.resolver.replace_scores(np.array(list(self.ties)), scored, WEIGHTS, self.score)
        self.resolver.recluster()

    def restart(self):
        rows, serials = np.array(list(self.ties)), np.arange(self.row_count)
        packed = list(pack(self.resolver.graph, rows, serials))
        marks = ["in_large_entity", "in_large_component"]
        marked = self.resolver.graph.rows[marks][rows].tolist()
        self.resolver = Resolver(WEIGHTS, self.resolver.last_entity, self.resolver.debt)
        sources = [self.unique.get(row, 0) for row in self.ties]
        self.resolver.describe_rows(rows, np.array(list(self.ties.values())), np.array(sources))
        self.resolver.restore(rows, packed, serials)
        assert list(pack(self.resolver.graph, rows, serials)) == packed
        assert self.resolver.graph.rows[marks][rows].tolist() == marked

    def follow_changes(self):
        """Returns the ids from before them."""
        before = dict(self.ids)
        for _, kind, row, first, second in sorted(self.resolver.take_changes().tolist()):
            is_match = kind in (change.MATCHED, change.MATCH_RETRACTED)
            told, ends = self.matches if is_match else self.reviews, frozenset((row, first))
            if kind <= change.JOINED:
                assert self.ids.pop(row, NONE) == first
                self.ids.update({row: second} if second else {})
            elif kind in (change.MATCHED, change.REVIEW_ASKED):
                assert ends not in told
                told.add(ends)
            elif kind < change.STALE:
                told.remove(ends)
        return before

    def run(self, steps):
        actions = [self.add, self.delete, self.update, self.judge, self.rematch, self.restart]
        for _ in range(steps):
            last_id = self.resolver.last_entity
            (action,) = self.dice.choices([*actions, self.renew], [40, 15, 15, 25, 1, 4, 8])
            action() if len(self.ties) > 4 else self.add()
            before, pairs = self.follow_changes(), self.resolver.all_pairs()
            names = range(self.row_count)
            oracle = Oracle(self.ties, self.unique, pairs, names, self.labels, WEIGHTS)
            assert self.ids == {row: self.resolver.entities[row] for row in self.ties}
            assert partition(self.ids) == oracle.entities
            assert (self.matches, self.reviews) == (oracle.matches, oracle.reviews)
            oracle.check_ids(before, self.ids, last_id)
            row = self.dice.choice(list(self.ties))
            assert self.resolver.members(row).tolist() == sorted(oracle.group_of[row])


@pytest.mark.parametrize("unique_share", [0, 0.3, 1])
@pytest.mark.parametrize("seed", range(8))
def test_small_tangled_graphs(seed, unique_share):
    World(seed, unique_share).run(150)


@pytest.mark.parametrize(
    "unique_share, crowd_share, debt",
    [(0, 0.9, 0), (0.1, 0.9, 2 * MAX_DEBT), (0.1, 0, 2 * MAX_DEBT)],
)
def test_large_components_with_bonds(unique_share, crowd_share, debt):
    world = World(1, unique_share, crowd_share, debt)
    while world.resolver.all_pairs()["bond"].sum() < 10:
        assert world.row_count < 400, "no record is bonded"
        world.add()
        world.follow_changes()
    world.run(40)
    world.restart()
