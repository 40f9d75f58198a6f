"""Taking many arrivals, updates and deletes in one call, each as if it had come alone.

The matcher has found every step's pairs beforehand. A removal needs new pairs for the row's
neighbours, and who they are depends on the earlier steps. So a plan says which neighbours it
expected, and the kernel stops where it was wrong.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from stream_er.entities.arrivals import begin_arrival
from stream_er.entities.changes import (
    BARRED,
    MATCH_RETRACTED,
    REVIEW_ASKED,
    REVIEW_RETRACTED,
    STANDING,
    Changes,
    changes_array,
    changes_list,
    no_changes,
    note,
    note_stale,
)
from stream_er.entities.graph import (
    DEBT,
    DISTINCT,
    MATCH,
    NONE,
    REVIEW,
    THRESHOLD,
    Graph,
    drop_pair,
    ensure_pair,
    find_pair,
    is_link,
    next_pair,
    partner_of,
)
from stream_er.entities.reclustering import (
    add_pairs,
    as_array,
    no_rows,
    recluster,
    remove_pair,
    revise_rivals,
)
from stream_er.entities.revisions import is_among, pairs_of, unchecked
from stream_er.entities.statuses import JUDGED_SCORE, REVIEW_SCORE
from stream_er.kernels import Array, kernel, leaf

# A removal may have a new row, and is then an update. A renewal is an update that keeps its pairs.
ARRIVAL, REMOVAL, RENEWAL = range(3)
NO_ROW = -1

_SPANS = [f"{end}_{part}" for part in ("gone", "near", "pair") for end in ("first", "end")]
_STEP = np.dtype([(name, "i8") for name in ("number", "kind", "new", *_SPANS)])


class RowStep(NamedTuple):
    kind: int
    gone: Sequence[int]  # in order
    new: int = NO_ROW


class Plan(NamedTuple):
    """Each of `steps` has a span in each of the other arrays, and a number for its changes."""

    steps: Array
    gone: Array
    near: Array
    scored: Array

    @classmethod
    def of(
        cls,
        steps: Sequence[RowStep],
        neighbours: Sequence[Sequence[int]],
        scored: Array,
        pair_counts: Sequence[int] | Array,
        first_number: int = 0,
    ) -> Self:
        """`neighbours` and `pair_counts` are by step."""
        kinds, gone, new = zip(*steps, strict=True)
        lines = np.empty(len(steps), _STEP)
        lines["number"] = first_number + np.arange(len(steps))
        lines["kind"], lines["new"] = kinds, new
        counts = list(map(len, gone)), list(map(len, neighbours)), pair_counts
        for part, own in zip(("gone", "near", "pair"), counts, strict=True):
            lines[f"end_{part}"] = ends = np.cumsum(own)
            lines[f"first_{part}"] = ends - own
        rows = (np.fromiter(chain.from_iterable(each), np.int64) for each in (gone, neighbours))
        return cls(lines, next(rows), next(rows), scored)

    @classmethod
    def of_arrivals(cls, rows: Array, scored: Array) -> Self:
        """A step's number is its row."""
        lines = np.zeros(len(rows), _STEP)
        lines["number"] = lines["new"] = rows
        lines["end_pair"] = np.searchsorted(scored["row"], rows, "right")
        lines["first_pair"][1:] = lines["end_pair"][:-1]
        return cls(lines, np.zeros(0, np.int64), np.zeros(0, np.int64), scored)

    def pairs_of(self, step: int) -> Array:
        return self.scored[self.steps[step]["first_pair"] : self.steps[step]["end_pair"]]


@kernel
def take_steps(
    graph: Graph,
    plan: Plan,
    at: int,
    is_begun: bool,
    is_checked: bool,
    is_watchful: bool,
    unsettled: Array,
    unsettled_seeds: Array,
) -> tuple[int, bool, Array, Array, Array, Array]:
    """`Resolver.follow`, until a step needs the caller. One that is begun has only to recluster.

    Returns that step and whether it is begun, the changes of those before it, and its own changes,
    seeds and wanted pairs.
    """
    settled, changes = no_changes(), changes_list(unsettled)
    seeds, wanted = list(unsettled_seeds), no_rows()
    while at < len(plan.steps):
        step = plan.steps[at]
        gone = plan.gone[step.first_gone : step.end_gone]
        scored = plan.scored[step.first_pair : step.end_pair]
        has_joined = False
        if is_begun:
            is_begun = False
        elif step.kind == ARRIVAL:
            has_joined = begin_arrival(graph, step.new, scored, seeds, changes, wanted)
            is_begun = len(wanted) > 0
        elif is_checked or _is_as_expected(graph, plan, step):
            if step.kind == RENEWAL:
                _renew(graph, gone[0], step.new, seeds, changes)
            else:
                _replace(graph, gone, step.new, scored, seeds, changes, wanted)
            is_begun = len(wanted) > 0 or (is_watchful and _links_entities(graph, seeds))
        else:
            break
        if is_begun:
            break
        if not has_joined and (step.kind != RENEWAL or len(seeds) > 0):
            staying = _without(seeds, gone) if len(gone) else seeds
            size = recluster(graph, staying, gone, step.number, changes)
            graph.counters[DEBT] += size * (step.kind == ARRIVAL)
        if step.kind == RENEWAL:
            _ask_again(graph, step.new, changes)
        if step.kind != ARRIVAL:
            _note_standing(graph, changes, NO_ROW if step.new == NO_ROW else gone[0], step.new)
        for _, change, row, first, second in changes:
            note(settled, step.number, change, row, first, second)
        changes.clear()
        seeds.clear()
        at += 1
    lines = changes_array(settled), changes_array(changes)
    return at, is_begun, lines[0], lines[1], as_array(seeds), as_array(wanted)


@kernel
def _without(seeds: list[int], gone: Array) -> list[int]:
    return [row for row in seeds if not is_among(gone, row)]


@leaf
def _is_near(pair: Any) -> bool:
    return pair.score >= REVIEW_SCORE or pair.bond or pair.ruled


@kernel
def neighbours_of_each(graph: Graph, rows: Array) -> tuple[Array, Array]:
    owners, partners = no_rows(), no_rows()
    for row in rows:
        at = graph.rows[row].first_pair
        while at != NONE:
            if _is_near(graph.pairs[at]):
                owners.append(row)
                partners.append(partner_of(graph.pairs[at], row))
            at = next_pair(graph.pairs[at], row)
    return as_array(owners), as_array(partners)


@kernel
def _is_as_expected(graph: Graph, plan: Plan, step: Any) -> bool:
    """Whether one row goes, which has the neighbours that were expected, and needs no bridges."""
    if step.end_gone - step.first_gone != 1:
        return False
    near, in_large = plan.near[step.first_near : step.end_near], 0
    partners = neighbours_of_each(graph, plan.gone[step.first_gone : step.end_gone])[1]
    for partner in partners:
        if not is_among(near, partner):
            return False
        in_large += graph.rows[partner].in_large_component
    return len(partners) == len(near) and (in_large < 2 or step.kind == RENEWAL)


@kernel
def _replace(
    graph: Graph,
    gone: Array,
    new: int,
    scored: Array,
    seeds: list[int],
    changes: Changes,
    wanted: list[int],
) -> None:
    """Drop the rows' pairs and add others. A new row takes over the entity and the judgements."""
    contests, judged = no_rows(), [(0, 0) for _ in range(0)]
    for row in gone[::-1]:  # the newest lie first in a hub's list
        while graph.rows[row].first_pair != NONE:
            at = graph.rows[row].first_pair
            pair = graph.pairs[at]
            if is_link(pair):
                seeds.append(partner_of(pair, row))
            if pair.judgement != NONE and new != NO_ROW:
                judged.append((partner_of(pair, row), pair.judgement + 0))
            remove_pair(graph, at, contests, changes)
    revise_rivals(graph, contests, seeds, changes)
    if new != NO_ROW:
        graph.rows[new].entity, graph.rows[gone[0]].entity = graph.rows[gone[0]].entity, NONE
        note_stale(graph, changes, new)
        seeds.append(new)
    for partner, judgement in judged:
        graph.pairs[ensure_pair(graph, new, partner)].judgement = judgement
        seeds.append(partner)
    if len(scored):
        add_pairs(graph, scored, seeds, changes)
        probed = no_rows()
        for pair_found in scored:
            if not probed or probed[-1] != pair_found.row:
                probed.append(pair_found.row)
        wanted.extend(unchecked(graph, as_array(probed), True))


@kernel
def _renew(graph: Graph, old: int, new: int, seeds: list[int], changes: Changes) -> None:
    """Move all that a row has to a later one. Only bonds depend on the order of rows."""
    was, now = graph.rows[old], graph.rows[new]
    now.entity, was.entity = was.entity, NONE
    now.in_large_entity, now.in_large_component = was.in_large_entity, was.in_large_component
    for column in range(graph.values.shape[1]):
        graph.values[new, column].of_entity = graph.values[old, column].of_entity
    note_stale(graph, changes, new)
    while was.first_pair != NONE:
        pair = graph.pairs[was.first_pair]
        partner, scores = partner_of(pair, old), (pair.first_score, pair.score)
        flags, marks = (pair.scored, pair.bond, pair.ruled), (pair.judgement, pair.status)
        if pair.bond and pair.earlier == old:
            seeds.append(new)
        note_stale(graph, changes, pair.later)
        drop_pair(graph, was.first_pair)
        pair = graph.pairs[ensure_pair(graph, new, partner)]
        pair.first_score, pair.score = scores
        pair.scored, pair.bond, pair.ruled = flags
        pair.judgement, pair.status = marks


@kernel
def _ask_again(graph: Graph, row: int, changes: Changes) -> None:
    """An open review shows the record's values, which have changed."""
    at = graph.rows[row].first_pair
    while at != NONE:
        pair = graph.pairs[at]
        if pair.status == REVIEW:
            score = pair.score + graph.counters[THRESHOLD]
            is_asked = False
            for _, change, later, earlier, _ in changes:
                is_asked |= change == REVIEW_ASKED and later == row and earlier == pair.earlier
            if not is_asked:
                note(changes, 0, REVIEW_ASKED, row, pair.earlier, score)
        at = next_pair(pair, row)


@kernel
def _links_entities(graph: Graph, seeds: list[int]) -> bool:
    """Whether a seed has a link to another entity that no judgement decides."""
    for at in pairs_of(graph, as_array(seeds)):
        pair = graph.pairs[at]
        is_crossing = graph.rows[pair.earlier].entity != graph.rows[pair.later].entity
        if is_crossing and pair.judgement == NONE and is_link(pair):
            return True
    return False


@kernel
def _note_standing(graph: Graph, changes: Changes, old: int, new: int) -> None:
    """Add how each retracted pair stands now, with the row `new` in place of `old`."""
    for line in range(len(changes)):
        step, change, a, b, _ = changes[line]
        if change in (MATCH_RETRACTED, REVIEW_RETRACTED):
            pair = graph.pairs[find_pair(graph, new if a == old else a, new if b == old else b)]
            if pair.judgement == DISTINCT:
                note(changes, step, BARRED, pair.later, pair.earlier, 0)
            is_certain = pair.ruled or pair.judgement == MATCH
            if is_certain or pair.scored:
                score = JUDGED_SCORE if is_certain else pair.score + graph.counters[THRESHOLD]
                note(changes, step, STANDING, pair.later, pair.earlier, score)


@kernel
def standing(graph: Graph, lines: Array) -> Array:
    changes = changes_list(lines)
    _note_standing(graph, changes, NO_ROW, NO_ROW)
    return changes_array(changes)[len(lines) :]
