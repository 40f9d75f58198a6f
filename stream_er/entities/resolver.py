"""The resolver: keeps entities equal to a function of the pairs, the rules and the judgements."""

import zlib
from collections.abc import Callable, Sequence

import numpy as np

from stream_er.entities import packing, revisions, stepping
from stream_er.entities.agreement import note_entity_values
from stream_er.entities.changes import MATCH_RETRACTED, MERGED, REVIEW_RETRACTED, SPLIT, STALE
from stream_er.entities.graph import (
    DEBT,
    FIRST_FREE_PAIR,
    LAST_ENTITY,
    NONE,
    OPEN_REVIEWS,
    PAIR,
    PAIRS_USED,
    REVIEW,
    ROW,
    SCORE_SCALE,
    SCORED,
    THRESHOLD,
    VALUE,
    Graph,
)
from stream_er.entities.stepping import ARRIVAL, Plan
from stream_er.kernels import Array, distinct, with_room
from stream_er.records import RecordKey, Rules
from stream_er.storage.array_file import ArrayFile

# Scores pairs of rows that blocking did not offer.
Scorer = Callable[[Array, Array], Array]

_BRIDGES = 3
NO_ROWS = np.zeros(0, np.int64)
_NO_LINES = np.zeros((0, 5), np.int64)
NO_PAIRS = np.zeros(0, SCORED)
MAX_UNIQUE_SOURCES = 63  # clustering keeps them as bits


def ties_of(keys: Sequence[RecordKey]) -> Array:
    """A hash of each key, which orders equal scores whatever the order of arrival."""
    return np.array([zlib.crc32(f"{key.source}\0{key.id}".encode()) for key in keys], np.uint32)


def source_numbers(keys: Sequence[RecordKey], rules: Rules) -> Array:
    """From 1 for each unique source, and 0 for the others."""
    numbers = {source: n for n, source in enumerate(sorted(rules.unique_sources), 1)}
    return np.array([numbers.get(key.source, 0) for key in keys], np.int8)


def link_score(rules: Rules) -> int:
    """The threshold as a score. No pair of the matcher's lies far beyond these bounds."""
    return round(max(-20, min(rules.link_log_odds, 20)) * SCORE_SCALE)


def _as_lines(judged: Sequence[tuple[int, int, int]]) -> Array:
    return np.array(judged, np.int64).reshape(-1, 3)


class Resolver:
    """Works on rows, and knows values only as hashes.

    `admit` and `follow` recluster as they go. After any other change, the caller reclusters once.
    """

    def __init__(self, rival_weights: Array, last_entity: int = 0, debt: int = 0) -> None:
        counters = np.zeros(THRESHOLD + 1, np.int64)
        counters[LAST_ENTITY], counters[DEBT] = last_entity, debt
        weights, values = np.array(rival_weights), np.zeros((1, 0), VALUE)
        self.graph = Graph(np.zeros(1, ROW), np.zeros(1, PAIR), counters, weights, values)
        self._settled: list[Array] = []  # changes up to the last reclustering
        self._changes: list[Array] = []
        self._seeds: list[Array] = []
        self._foreseen: tuple[Array, Array, Array] | None = None  # until anything changes

    @property
    def last_entity(self) -> int:
        return int(self.graph.counters[LAST_ENTITY])

    @property
    def debt(self) -> int:
        """How far arrivals have drawn on the budget for reclustering; see `arrivals`."""
        return int(self.graph.counters[DEBT])

    @property
    def threshold(self) -> int:
        """What the graph's scores count from."""
        return int(self.graph.counters[THRESHOLD])

    def adopt(self, rules: Rules) -> None:
        """Describe every row after this, and then restore or replace the scores."""
        self.graph.counters[THRESHOLD] = link_score(rules)
        values = np.zeros((len(self.graph.rows), len(rules.must_agree)), VALUE)
        self.graph = self.graph._replace(values=values)

    def describe_rows(
        self, rows: Array, ties: Array, unique_sources: Array, agreed: Array | None = None
    ) -> None:
        """Make rows known, before they are admitted or paired. `agreed` is by row and column."""
        known = with_room(self.graph.rows, int(rows.max(initial=0)) + 1)
        known["tie"][rows], known["unique_source"][rows] = ties, unique_sources
        values = self.graph.values
        if agreed is not None and agreed.size:
            values = with_room(values, len(known))
            values["own"][rows] = values["of_entity"][rows] = agreed
        self.graph = self.graph._replace(rows=known, values=values)

    def admit(self, rows: Array, scored: Array, score: Scorer) -> None:
        """Recluster new rows in turn. `scored` has their pairs with earlier rows, in that order."""
        self.follow(Plan.of_arrivals(rows, scored), score)

    def follow(
        self,
        plan: Plan,
        score: Scorer,
        first: int = 0,
        *,
        is_checked: bool = False,
        uphold: Callable[[], None] | None = None,
    ) -> int:
        """Take steps from `first` on, and say where it stopped. What is unsettled joins the first.

        Unless the plan `is_checked`, that is at any removal whose neighbours are not those that
        the plan expects, or that needs `bridges`. `uphold` may judge pairs before a change that
        has linked two entities is reclustered.
        """
        at, is_begun = first, False
        while at < len(plan.steps):
            self._reserve(len(plan.scored) - int(plan.steps[at]["first_pair"]))
            unsettled = np.concatenate([_NO_LINES, *self._changes]), self.seeds
            at, is_begun, settled, changes, seeds, wanted = stepping.take_steps(
                self.graph, plan, at, is_begun, is_checked, uphold is not None, *unsettled
            )
            self._settled.append(settled)
            self._changes, self._seeds = [changes], [seeds]
            if not is_begun:
                break
            self._attach_wanted(wanted, score)
            if uphold is not None and plan.steps[at]["kind"] != ARRIVAL:
                uphold()
        return at

    def revise_rules(self, released: Array, ruled: Array) -> None:
        """Forget what rules linked among the rows `released`, and then add the pairs `ruled`."""
        if len(released):
            self._keep(*revisions.release(self.graph, released))
        if len(ruled):
            self._attach(ruled)

    def judge(self, a: int, b: int, judgement: int) -> None:
        self.judge_all([(a, b, judgement)])

    def judge_all(self, judged: Sequence[tuple[int, int, int]]) -> None:
        """Each is two rows and their judgement."""
        if judged:
            self._reserve(len(judged))
            self._keep(*revisions.judge(self.graph, _as_lines(judged)))

    def new_entity(self) -> int:
        self.graph.counters[LAST_ENTITY] += 1
        return self.last_entity

    def move(self, rows: Array, entity: int) -> None:
        """Give rows this id. They keep it only if reclustering then finds them so."""
        entities = self.entities
        rows = rows[entities[rows] != entity]
        former = entities[rows]
        entities[rows] = entity
        lines = np.zeros((2, len(rows), 5), np.int64)
        lines[:, :, 2], lines[1, :, 1] = rows, STALE
        lines[0, :, 1] = np.where(np.isin(former, entities), SPLIT, MERGED)
        lines[0, :, 3], lines[0, :, 4] = former, entity
        self._keep(lines.reshape(-1, 5), rows)

    def foresee(self, rows: Array) -> tuple[Array, Array, Array]:
        """What `recluster` would now find: rows in order, a label for each, and their pairs.

        From here on, it reaches all of `rows` too.
        """
        seeds = distinct(np.append(rows, self.seeds))
        self._foreseen = reached, labels, pairs = revisions.cluster_seeds(self.graph, seeds)
        self._seeds = [reached]
        return reached, labels, self.graph.pairs[pairs]

    def clusters_if(self, rows: Array, judged: Sequence[tuple[int, int, int]]) -> Array:
        """A label for each row, clustered alone with these judgements. Nothing is changed."""
        return revisions.clusters_if(self.graph, rows, _as_lines(judged))

    def replace_scores(
        self, rows: Array, scored: Array, rival_weights: Array, score: Scorer
    ) -> None:
        """Start again from another model's scores for all of `rows`."""
        self._reserve(len(scored))
        self.graph = self.graph._replace(rival_weights=np.array(rival_weights))
        revisions.replace_scores(self.graph, scored)
        # The old entities must not decide which pairs are looked at.
        entities = self.graph.rows["entity"].copy()
        self.graph.rows["entity"] = NONE
        self._attach_wanted(revisions.unchecked(self.graph, rows, False), score)
        self.graph.rows["entity"] = entities
        self._keep(revisions.drop_unscored(self.graph), rows)

    @property
    def seeds(self) -> Array:
        """The rows around which something has changed since the last reclustering."""
        return np.concatenate([NO_ROWS, *self._seeds])

    def recluster(self) -> None:
        if self._foreseen is None:
            changes = revisions.recluster_seeds(self.graph, distinct(self.seeds), 0)
        else:
            changes = revisions.adopt(self.graph, *self._foreseen)
        self._settled += [*self._changes, changes]
        self._changes, self._seeds, self._foreseen = [], [], None

    def take_changes(self) -> Array:
        """The lines described in `changes`, since the last call."""
        lines = np.concatenate([_NO_LINES, *self._settled, *self._changes])
        self._settled, self._changes = [], []
        self.graph.rows["is_stale"][lines[lines[:, 1] == STALE, 2]] = False
        return lines

    def pairs_of(self, rows: Array) -> Array:
        """Copies of the rows' pairs. One between two of the rows comes twice."""
        return self.graph.pairs[revisions.pairs_of(self.graph, rows)]

    def neighbours(self, rows: Array) -> Array:
        """The other rows that have a plausible pair with one of these."""
        return np.setdiff1d(self.neighbours_of_each(rows)[1], rows)

    def neighbours_of_each(self, rows: Array) -> tuple[Array, Array]:
        """One of the rows and one of its neighbours, for each plausible pair."""
        return stepping.neighbours_of_each(self.graph, rows)

    def standing(self, lines: Array) -> Array:
        """The `STANDING` and `BARRED` lines for these changes. `follow` adds its own."""
        is_retraction = (lines[:, 1] == MATCH_RETRACTED) | (lines[:, 1] == REVIEW_RETRACTED)
        return stepping.standing(self.graph, lines[is_retraction])

    def bridges(self, neighbours: Array) -> tuple[Array, Array]:
        """Pairs that may hold an entity together when the row between its bonds goes.

        Each neighbour meets the oldest few, as any one of them may have an awkward slip.
        """
        rows = neighbours[self.graph.rows["in_large_component"][neighbours]]
        rows = rows[np.argsort(self.entities[rows], kind="stable")]
        first = np.searchsorted(self.entities[rows], self.entities[rows])
        places = np.arange(len(rows))
        line, rank = np.nonzero((places - first)[:, None] > np.arange(_BRIDGES))
        return rows[line], rows[first[line] + rank]

    def all_pairs(self) -> Array:
        pairs = self.graph.pairs[: self.graph.counters[PAIRS_USED] + 1]
        return pairs.compress(pairs["earlier"] != pairs["later"])

    def members(self, row: int) -> Array:
        """The rows of this row's entity, oldest first."""
        return revisions.members(self.graph, int(row))

    @property
    def entities(self) -> Array:
        """Each row's entity."""
        return self.graph.rows["entity"]

    def restore(
        self, rows: Array, packed: Sequence[bytes], serials: Array, outdated: Array = NO_ROWS
    ) -> None:
        """Read the rows' entities and pairs, in place of all that it has of the rows `outdated`."""
        self._reserve(sum(map(len, packed)) // 16)
        reached = packing.unpack(self.graph, rows, list(packed), serials, outdated)
        statuses = self.graph.pairs["status"][: self.graph.counters[PAIRS_USED] + 1]
        self.graph.counters[OPEN_REVIEWS] = np.count_nonzero(statuses == REVIEW)
        if self.graph.values.size:
            labels = np.unique(self.entities[reached], return_inverse=True)[1]
            note_entity_values(self.graph, reached, labels)

    def to_save(self, row_count: int, gaps: Array) -> dict[str, Array]:
        """It first erases the hashes in the rows `gaps`, whose records are gone."""
        rows, pairs, counters, _, values = self.graph
        gaps = gaps[gaps < row_count]
        rows["tie"][gaps] = 0
        if values.size:
            values[gaps] = 0
        return {
            "graph.rows": rows[:row_count],
            "graph.pairs": pairs[: counters[PAIRS_USED] + 1],
            "graph.counters": counters,
            "graph.values": values[:row_count],
        }

    def load(self, file: ArrayFile) -> int:
        """After `adopt`, and before `restore`. Gives the number of its rows."""
        own = [PAIRS_USED, FIRST_FREE_PAIR]
        self.graph.counters[own] = file.exactly("graph.counters", np.int64)[own]
        self.graph = self.graph._replace(
            rows=file.with_room("graph.rows", ROW),
            pairs=file.with_room("graph.pairs", PAIR),
            values=file.with_room("graph.values", VALUE),
        )
        return file.length("graph.rows")

    def _attach(self, scored: Array) -> None:
        self._reserve(len(scored))
        self._keep(*revisions.attach(self.graph, scored))

    def _attach_wanted(self, wanted: Array, score: Scorer) -> None:
        wanted = wanted.reshape(-1, 2)
        if len(wanted):
            codes = distinct(wanted.max(axis=1) << 32 | wanted.min(axis=1))
            self._attach(score(codes >> 32, codes & 0xFFFFFFFF))

    def _keep(self, changes: Array, seeds: Array) -> None:
        self._changes.append(changes)
        self._seeds.append(seeds)
        self._foreseen = None

    def _reserve(self, count: int) -> None:
        needed = int(self.graph.counters[PAIRS_USED]) + count + 1
        if needed > len(self.graph.pairs):
            self.graph = self.graph._replace(pairs=with_room(self.graph.pairs, needed))
