"""Why two records are in one entity, or why they are not."""

from itertools import pairwise
from typing import Any, Literal

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.engine.reporting import probability
from stream_er.entities.clustering import OBJECTION_SCORE, is_objected
from stream_er.entities.graph import DISTINCT, MATCH, NONE
from stream_er.entities.statuses import REVIEW_SCORE
from stream_er.kernels import Array
from stream_er.queries.contributions import Contribution, contributions
from stream_er.records import Judgement, RecordKey

Reason = Literal[
    "linked",
    "judgement",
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
    else:
        path = [a, b]
        reason, summary = _why_apart(view, a, b)
    steps = [_step(view, *ends) for ends in pairwise(path[: _SHOWN_LINKS + 1])]
    return Explanation(together, reason, summary, steps, view.model.version)


def _pair(view: View, a: int, b: int) -> Any:
    pairs = view.pairs_of(np.array([max(a, b)]))
    return next(iter(pairs[pairs["earlier"] == min(a, b)]), None)


def _step(view: View, a: int, b: int) -> Step:
    left, right = view.records([a, b])
    pair = _pair(view, a, b)
    if pair is None or not pair["scored"]:
        pair = view.score_records([left], [right])[0]
    judgement = view.judgements_of(left.key).get(right.key)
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
    for barring in between[between["judgement"] == DISTINCT]:
        return "judgement", f"{_names(view, barring)} were judged distinct"
    scores = between["score"][between["scored"]]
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
    if pair["score"] < 0:
        return "low_score", f"the score is {probability(pair['score'])}, below 0.5"
    return "outweighed", (
        "the pair scores as a match, but their entities' other pairs do not bear it out, "
        "or one of them fits another entity as well"
    )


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
