"""Average linkage under constraints: from one component's pairs to its entities.

1. Judged matches join their records. Then the pairs that a rule links do, the best scored first,
   whatever their objections. Then bonds do. Rule 3 holds for all but the first.
2. The two groups with the best mean score merge, while that mean is zero or more. Only pairs
   that were compared enter a mean. Ties go by the records' keys.
3. Groups never merge across a `distinct` judgement, if they share a unique source, or if they
   differ in a value that must agree. Nor do they while objections, which are pairs with a very
   low score, outweigh the links between them.
4. The total score between two groups must reach a fifth of that within the weaker one, less an
   allowance, unless they have many links or a very high mean. So a few vague records do not tie two
   well-knit entities together.
5. A group that fits two groups about equally joins neither, nor any other, if rule 3 keeps those
   two apart. Where it fits both very well, a negative mean between them is enough. This is asked
   when it is about to merge with a group that is no smaller. The other counts only if their total
   is a fifth of the group's own, and of that with the first if that has many links.
6. A `distinct` judgement may leave two groups apart whose total score is far more than what ties
   one of its records to its own group. Then all is done again, and that record merges last. So it
   leaves, and the entity is not cut in two.

A bond adds neither to a group's size nor to any total.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np

from stream_er.entities.agreement import groups_disagree, pool_values, value_lists
from stream_er.entities.graph import DISTINCT, MATCH, Graph, tie_of
from stream_er.kernels import Array, inlined, kernel, leaf

LOWEST_SCORE, HIGHEST_SCORE = -300, 1200  # one pair counts for no more than this in a mean
WITHIN_PER_BETWEEN, ALLOWANCE, MANY_LINKS, ENOUGH_ALONE = 5, 500, 32, 400  # rule 4
BETWEEN_PER_OWN = 2  # rule 6
OBJECTION_SCORE, LINKS_PER_OBJECTION = -250, 3
TIE_MARGIN, SURE_SCORE = 40, 200
_TIE_SHARE = 0.85  # the higher two scores are, the less a gap between them means
_JUDGED, _RULED, _BONDED = range(3)  # why a pair joins its records whatever the mean

_GROUP = np.dtype(
    [
        ("parent", "i8"),
        ("size", "i8"),
        ("within", "i8"),  # the total score of its own pairs
        ("unique_sources", "i8"),  # one bit each
        ("first_end", "i8"),
        ("degree", "i8"),
        ("is_undecided", "i8"),
        ("waits", "i8"),  # until no other group can merge
    ]
)
# All that is known between two groups.
_EDGE = np.dtype(
    [(name, "i8") for name in ("total", "count", "links", "objections", "barred", "tie", "open")]
)
# Edge e has the ends 2e and 2e + 1, each in its group's list.
_END = np.dtype([("group", "i8"), ("next", "i8")])

_Queue = list[tuple[float, int, int, int]]  # a heap of minus the mean, tie, edge and its count
_Forced = list[tuple[int, int, int, int, int]]  # a heap of cause, rank, tie and two places


class _Groups(NamedTuple):
    groups: Array
    edges: Array
    ends: Array
    values: Array  # see `agreement`


@kernel
def cluster(graph: Graph, rows: Array, pairs: Array) -> Array:
    """A label for each row. Rows know their places, and `pairs` are all those among them."""
    waits = np.zeros(len(rows), np.bool_)
    labels = _agglomerate(graph, rows, pairs, waits)
    if _mark_strays(graph, pairs, labels, waits):
        labels = _agglomerate(graph, rows, pairs, waits)
    return labels


@kernel
def _mark_strays(graph: Graph, pairs: Array, labels: Array, waits: Array) -> bool:
    """Mark the records that rule 6 makes wait, and say if there are any."""
    judged = [at for at in pairs if graph.pairs[at].judgement == DISTINCT]
    if not judged:
        return False
    own, between = np.zeros(len(labels)), {-1: 0}
    for at in pairs:
        pair = graph.pairs[at]
        a, b = _places(graph, pair)
        if pair.judgement == MATCH or pair.ruled:
            own[a] = own[b] = np.inf
        elif pair.bond:
            own[b] = np.inf
        elif pair.scored and labels[a] == labels[b]:
            own[a] += _counted(pair)
            own[b] += _counted(pair)
        elif pair.scored and pair.judgement != DISTINCT:
            key = _key(labels[a], labels[b])
            between[key] = between.get(key, 0) + _counted(pair)
    for at in judged:
        a, b = _places(graph, graph.pairs[at])
        stray, key = a if own[a] < own[b] else b, _key(labels[a], labels[b])
        waits[stray] |= 0 < BETWEEN_PER_OWN * own[stray] < between.get(key, 0)
    return bool(waits.any())


@kernel
def _agglomerate(graph: Graph, rows: Array, pairs: Array, waits: Array) -> Array:
    groups, edges = np.zeros(len(rows), _GROUP), np.zeros(len(pairs), _EDGE)
    ends = np.zeros(2 * len(pairs), _END)
    state = _Groups(groups, edges, ends, value_lists(graph, rows))
    for place, row in enumerate(rows):
        group, source = groups[place], graph.rows[row].unique_source
        group.parent, group.size, group.first_end, group.waits = place, 1, -1, waits[place]
        group.unique_sources = 1 << (source - 1) if source else 0
    between = {-1: -1}
    queue = [(0.0, 0, 0, 0) for _ in range(0)]
    forced = [(0, 0, 0, 0, 0) for _ in range(0)]
    for e, at in enumerate(pairs):
        pair, edge = graph.pairs[at], edges[e]
        a, b = _places(graph, pair)
        _attach(state, 2 * e, a)
        _attach(state, 2 * e + 1, b)
        between[_key(a, b)] = e
        edge.open, edge.tie = 1, tie_of(graph, pair)
        edge.barred = pair.judgement == DISTINCT
        if pair.scored:
            edge.total, edge.count = _counted(pair), 1
            edge.links = pair.score >= 0
            edge.objections = pair.score <= OBJECTION_SCORE and pair.judgement != MATCH
        if pair.bond:
            groups[b].size = 0  # so that a record's joining changes no other decision
            groups[b].within = -edge.total
        if pair.judgement == MATCH or pair.ruled or pair.bond:
            cause = _JUDGED if pair.judgement == MATCH else _RULED if pair.ruled else _BONDED
            heapq.heappush(forced, (cause, -edge.total * (cause == _RULED), edge.tie, a, b))
        _offer(queue, edges, e)
    refused = _force(state, between, queue, forced)
    deferred = _merge_best_first(state, between, queue)
    for place in range(len(rows)):
        groups[place].waits = False
    _merge_best_first(state, between, deferred)
    tried = 0
    while len(refused) != tried:  # a group that a judgement gave two values may have come near
        tried, refused = len(refused), _force(state, between, queue, refused)
    labels = np.empty(len(rows), np.int64)
    for place in range(len(rows)):
        labels[place] = _root(groups, place)
    return labels


@kernel
def _merge_best_first(state: _Groups, between: dict[int, int], queue: _Queue) -> _Queue:
    """Gives the offers that it has passed over, because a group waits."""
    groups, edges, ends, _ = state
    deferred = queue[:0]
    while queue:
        _, _, e, count = offer = heapq.heappop(queue)
        edge, a, b = edges[e], ends[2 * e].group, ends[2 * e + 1].group
        if not edge.open or edge.count != count or groups[a].is_undecided or groups[b].is_undecided:
            continue
        if groups[a].waits or groups[b].waits:
            heapq.heappush(deferred, offer)
            continue
        if _is_slight(edge, min(groups[a].within, groups[b].within)):
            continue
        if not _incompatible(state, between, a, b):
            groups[a].is_undecided = _is_undecided(state, between, edge, a, b)
            groups[b].is_undecided = _is_undecided(state, between, edge, b, a)
            if not (groups[a].is_undecided or groups[b].is_undecided):
                _merge(state, between, queue, a, b)
    return deferred


@kernel
def _force(state: _Groups, between: dict[int, int], queue: _Queue, forced: _Forced) -> _Forced:
    """Join what may be joined. Gives, in order, the pairs that a rule links and another forbids."""
    refused = forced[:0]
    while forced:
        cause, _, _, a, b = item = heapq.heappop(forced)
        a, b = _root(state.groups, a), _root(state.groups, b)
        if a == b:
            continue
        if cause == _JUDGED or not _incompatible(state, between, a, b, cause != _RULED):
            _merge(state, between, queue, a, b)
        elif cause == _RULED:
            refused.append(item)
    return refused


@kernel
def is_objected(links: int, objections: int) -> bool:
    return objections * LINKS_PER_OBJECTION > links


@leaf
def _is_slight(edge: Any, within: int) -> bool:
    is_vague = edge.links < MANY_LINKS and edge.total < ENOUGH_ALONE * edge.count
    return bool(is_vague and (edge.total + ALLOWANCE) * WITHIN_PER_BETWEEN < within)


@leaf
def _places(graph: Graph, pair: Any) -> tuple[int, int]:
    return graph.rows[pair.earlier].place - 1, graph.rows[pair.later].place - 1


@leaf
def _counted(pair: Any) -> int:
    return int(max(LOWEST_SCORE, min(pair.score, HIGHEST_SCORE)))


@leaf
def _key(a: int, b: int) -> int:
    return min(a, b) << 32 | max(a, b)


@leaf
def _root(groups: Array, place: int) -> int:
    while groups[place].parent != place:
        groups[place].parent = groups[groups[place].parent].parent
        place = groups[place].parent
    return place


@leaf
def _attach(state: _Groups, end: int, group: int) -> None:
    state.ends[end].group, state.ends[end].next = group, state.groups[group].first_end
    state.groups[group].first_end = end
    state.groups[group].degree += 1


@inlined
def _offer(queue: _Queue, edges: Array, e: int) -> None:
    edge = edges[e]
    if edge.count > 0 and edge.total >= 0 and not edge.barred:
        heapq.heappush(queue, (-edge.total / edge.count, edge.tie, e, edge.count))


@inlined
def _incompatible(
    state: _Groups, between: dict[int, int], a: int, b: int, by_scores: bool = True
) -> bool:
    if state.groups[a].unique_sources & state.groups[b].unique_sources:
        return True
    if groups_disagree(state.values, a, b):
        return True
    key = _key(a, b)
    if key not in between:
        return False
    edge = state.edges[between[key]]
    return edge.barred != 0 or (by_scores and is_objected(edge.links, edge.objections))


@inlined
def _differ(state: _Groups, between: dict[int, int], a: int, b: int, is_strict: bool) -> bool:
    key = _key(a, b)
    is_negative = is_strict and key in between and state.edges[between[key]].total < 0
    return is_negative or _incompatible(state, between, a, b)


@inlined
def _is_undecided(
    state: _Groups, between: dict[int, int], best: Any, group: int, suitor: int
) -> bool:
    """Whether `group` fits another about as well as `suitor`, and cannot be with both."""
    if state.groups[group].size > state.groups[suitor].size:
        return False  # a group is not in doubt because two newcomers disagree
    enough = max(0.0, _TIE_SHARE * best.total / best.count - TIE_MARGIN)
    support = max(state.groups[group].within, best.total if best.links >= MANY_LINKS else 0)
    end = state.groups[group].first_end
    while end >= 0:
        edge, other = state.edges[end // 2], state.ends[end ^ 1].group
        if (
            edge.open
            and other != suitor
            and not state.groups[other].waits
            and edge.count > 0
            and edge.total / edge.count >= enough
            and edge.total * WITHIN_PER_BETWEEN >= support
            and _differ(state, between, other, suitor, enough >= SURE_SCORE)
            and not _incompatible(state, between, other, group)
        ):
            return True
        end = state.ends[end].next
    return False


@inlined
def _merge(state: _Groups, between: dict[int, int], queue: _Queue, a: int, b: int) -> None:
    groups, edges, ends, values = state
    kept, gone = (a, b) if groups[a].degree >= groups[b].degree else (b, a)
    groups[gone].parent = kept
    groups[kept].size += groups[gone].size
    groups[kept].within += groups[gone].within
    groups[kept].waits |= groups[gone].waits
    groups[kept].unique_sources |= groups[gone].unique_sources
    pool_values(values, kept, gone)
    following = groups[gone].first_end
    while following >= 0:
        end, following = following, ends[following].next
        edge, other = edges[end // 2], ends[end ^ 1].group
        if not edge.open:
            continue
        key = _key(kept, other)
        if other == kept:
            edge.open = 0
            groups[kept].within += edge.total
        elif key in between:
            edge.open = 0
            joint = edges[between[key]]
            joint.total += edge.total
            joint.count += edge.count
            joint.links += edge.links
            joint.objections += edge.objections
            joint.barred |= edge.barred
            joint.tie = min(joint.tie, edge.tie)
            _offer(queue, edges, between[key])
        else:
            between[key] = end // 2
            _attach(state, end, kept)
