"""Why two records are in one entity, or why they are not."""

from itertools import pairwise
from typing import Any, Literal

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.engine.pair_events import probability
from stream_er.entities.clustering import OBJECTION_SCORE, is_objected
from stream_er.entities.graph import DISTINCT, MATCH, NONE
from stream_er.entities.statuses import REVIEW_SCORE
from stream_er.kernels import Array
from stream_er.queries.contributions import Contribution, contributions
from stream_er.records import Judgement, RecordKey

Reason = Literal[
    "linked",
    "judgement",
    "rule",
    "conflict",
    "better_rival",
    "same_source",
    "never_a_candidate",
    "low_score",
    "outweighed",
]

_SHOWN_LINKS = 10  # a path through a very large entity can have thousands


class Step(msgspec.Struct, frozen=True):
    left: RecordKey
    right: RecordKey
    score: float  # for a pair that was never compared, what it would get
    judgement: Judgement | None
    fields: list[Contribution]


class Explanation(msgspec.Struct, frozen=True):
    together: bool
    reason: Reason
    summary: str
    steps: list[Step]  # the first links from one record to the other, or else the pair itself
    model: str


def explain(view: View, left: RecordKey, right: RecordKey) -> Explanation:
    a, b = view.row_of(left), view.row_of(right)
    together = bool(view.entities[a] == view.entities[b])
    reason: Reason
    if together:
        path = _shortest_path(view, a, b)
        reason = "linked"
        names = [str(view.keys[row]) for row in path]
        if len(path) > _SHOWN_LINKS + 1:
            names[_SHOWN_LINKS:-1] = [f"({len(path) - _SHOWN_LINKS - 1:,} more)"]
        summary = "linked: " + " = ".join(names)
        steps = pairwise(path[: _SHOWN_LINKS + 1])
        if rules := sorted({rule for ends in steps for rule in linking_rules(view, *ends)}):
            summary += ", by " + " and ".join(rules)
    else:
        path = [a, b]
        reason, summary = _why_apart(view, a, b)
        for rule, is_followed in view.rule_index.sharing(a, b, view.matched_rows).items():
            if not is_followed:
                summary += (
                    f"; same_if {rule} passes over their value, as many unlike records have it"
                )
    shown = [_step(view, *ends) for ends in pairwise(path[: _SHOWN_LINKS + 1])]
    return Explanation(together, reason, summary, shown, view.model.version)


def linking_rules(view: View, a: int, b: int) -> list[str]:
    """Such as `["same_if email"]`."""
    sharing = view.rule_index.sharing(a, b, view.matched_rows)
    return [f"same_if {rule}" for rule, is_followed in sharing.items() if is_followed]


def _pair(view: View, a: int, b: int) -> Any:
    pairs = view.pairs_of(np.array([max(a, b)]))
    return next(iter(pairs[pairs["earlier"] == min(a, b)]), None)


def _step(view: View, a: int, b: int) -> Step:
    left, right = view.records([a, b])
    pair = _pair(view, a, b)
    if pair is None or not pair["scored"]:
        pair = view.score_records([left], [right])[0]
    judgement = view.answer(left.key, right.key)
    fields = contributions(view, left, right)
    return Step(left.key, right.key, probability(pair["score"]), judgement, fields)


def _shortest_path(view: View, start: int, goal: int) -> list[int]:
    """Through the entity's matches, which are its links."""
    came_from, frontier = {start: start}, [start]
    while frontier and goal not in came_from:
        pairs = view.pairs_of(np.array(frontier))
        pairs = np.sort(pairs[pairs["status"] == MATCH], order=["score", "earlier", "later"])[::-1]
        known, frontier = set(frontier), []
        for ends in pairs[["earlier", "later"]].tolist():
            row, other = ends if ends[0] in known else ends[::-1]
            if other not in came_from:
                came_from[other] = row
                frontier.append(other)
    path = [goal]
    while path[-1] != start:
        path.append(came_from[path[-1]])
    return path[::-1]


def _why_apart(view: View, a: int, b: int) -> tuple[Reason, str]:
    keys = view.keys
    ours, theirs = view.members(a), view.members(b)
    pairs = view.pairs_of(ours)
    between = pairs[np.isin(pairs["earlier"], theirs) | np.isin(pairs["later"], theirs)]
    barring = between[between["judgement"] == DISTINCT]
    for bar in barring:
        if view.answer(keys[bar["earlier"]], keys[bar["later"]]):
            return "judgement", f"{_names(view, bar)} were judged distinct"
    if len(barring):
        return "judgement", f"a split, a join or an undo left {_names(view, barring[0])} apart"
    if ruling := _ruling(view, a, b, between):
        return "rule", ruling
    scores = between["score"][between["scored"]] - view.link_score
    links, objections = int((scores >= 0).sum()), int((scores <= OBJECTION_SCORE).sum())
    if links and is_objected(links, objections):
        worst = between[np.argmin(between["score"])]
        return "conflict", f"other records link them, but {_names(view, worst)} clearly differ"
    pair, source = _pair(view, a, b), keys[a].source
    if pair is None:
        rules = view.rules
        if source == keys[b].source and (rules.link_only or source in rules.unique_sources):
            return "same_source", f"the rules keep records of {source} from being compared"
        return "never_a_candidate", "never a plausible candidate of each other"
    for row, other in ((a, b), (b, a)):
        rival = _rival(view, row, other, pair)
        if rival is not None and pair["first_score"] >= REVIEW_SCORE:
            return "better_rival", (
                f"{keys[row]} fits {keys[rival]} at least as well, "
                f"and {keys[other].source} holds each entity once"
            )
    if pair["score"] < view.link_score:
        return "low_score", (
            f"the score is {probability(pair['score'])}, below {view.rules.threshold}"
        )
    return "outweighed", (
        "the pair scores as a match, but their entities' other pairs do not bear it out, "
        "or one of them fits another entity as well"
    )


def _ruling(view: View, a: int, b: int, between: Array) -> str | None:
    """Which rule about columns keeps two rows apart. `between` are their entities' pairs."""
    index = view.rule_index
    if len(set(index.reader.tenants(view.records([a, b])))) > 1:
        return f"within {', '.join(sorted(view.rules.within))} keeps them from being compared"
    for ends in [(a, b), *between[between["ruled"]][["earlier", "later"]][:1].tolist()]:
        if clash := view.clash(*ends):
            return clash
    return index.objection(view.members(a), view.members(b))


def _rival(view: View, row: int, other: int, pair: Any) -> int | None:
    """A record that stands between `row` and `other`, because it is of the same unique source."""
    sources = view.graph_rows["unique_source"]
    pairs = view.pairs_of(np.array([row]))
    partners: Array = pairs["earlier"] + pairs["later"] - row
    is_rival = (pairs["first_score"] >= pair["first_score"]) & pairs["scored"]
    is_rival &= partners != other
    rivals = np.append(view.members(row), partners[is_rival])
    rivals = rivals[sources[rivals] == sources[other]]
    return int(rivals[0]) if sources[other] != NONE and len(rivals) else None


def _names(view: View, pair: Any) -> str:
    return f"{view.keys[pair['earlier']]} and {view.keys[pair['later']]}"
