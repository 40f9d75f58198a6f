"""An entity with its members, its links, its shape and its history."""

from collections import Counter

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.engine.pair_events import probability
from stream_er.engine.reporting import entity_id
from stream_er.entities.golden import GoldenValue
from stream_er.entities.graph import NONE
from stream_er.entities.statuses import REVIEW_SCORE
from stream_er.kernels import Array
from stream_er.queries.backbone import UNCOMPARED, backbone, groups, links_among
from stream_er.queries.history import HistoryItem, decisions, history
from stream_er.queries.lookup import entity_at
from stream_er.records import Label, Record, RecordKey
from stream_er.settings.sections import GoldenSettings

SHOWN = 200  # of each list
_NEAR_MISSES = 50  # of the links shown, those that no inner link can crowd out
_GROUPS = 24  # in a shape
_NAMED_IN_GROUP = 1000


class EntityLink(msgspec.Struct, frozen=True):
    left: RecordKey
    right: RecordKey
    score: float | None  # none for a judged pair that was never compared
    label: Label | None
    inside: bool  # or else `right` is in another entity
    right_entity_id: str
    is_held: bool  # the label is no person's: a split, a join or an undo left the pair so


class MemberGroup(msgspec.Struct, frozen=True):
    size: int
    records: list[RecordKey]  # all of them or, of a very large group, the oldest


class GroupLink(msgspec.Struct, frozen=True):
    groups: tuple[int, int]  # places in `Shape.groups`
    left: RecordKey
    right: RecordKey
    strength: float  # the link's score; 1 if a person or a rule made it
    count: int  # of all links between the two groups, of which this is the strongest


class Shape(msgspec.Struct, frozen=True):
    """The entity as a tree: its weakest links, and the groups that stronger ones hold together."""

    groups: list[MemberGroup]
    links: list[GroupLink]  # weakest first


class EntityDetails(msgspec.Struct, frozen=True):
    id: str
    size: int
    records: list[Record]  # one page, oldest first
    golden: dict[str, GoldenValue]
    links: list[EntityLink]  # the page's inner ones, weakest first, then the entity's near misses
    history: list[HistoryItem]  # newest first
    decisions: list[HistoryItem]  # every split and join that bears on it, and can be undone
    shape: Shape


def describe(view: View, row: int, settings: GoldenSettings, page: slice) -> EntityDetails:
    entity, rows = entity_at(view, row, settings), view.members(row)
    pairs = view.pairs_of(rows)
    return EntityDetails(
        entity.id,
        len(rows),
        entity.records[page],
        entity.golden,
        _links(view, pairs, rows, rows[page]),
        history(view, row, SHOWN),
        decisions(view, row),
        _shape(view, rows, links_among(view, pairs)),
    )


def strength_as_chance(strength: int) -> float:
    return 0.0 if strength == UNCOMPARED else probability(strength)


def _links(view: View, pairs: Array, rows: Array, page: Array) -> list[EntityLink]:
    pairs = pairs[(pairs["score"] >= REVIEW_SCORE) | (pairs["judgement"] != NONE)]
    entities, ends = view.entities, ("earlier", "later")
    is_inside = entities[pairs["earlier"]] == entities[pairs["later"]]
    inner = np.unique(pairs[is_inside & np.isin([pairs[end] for end in ends], page).any(axis=0)])
    inner = inner[np.argsort(inner["score"], kind="stable")]
    outer = pairs[~is_inside]
    outer = outer[np.argsort(outer["score"], kind="stable")[::-1]]
    # Every other entity's best pair comes before any second best.
    others = entities[outer["earlier"]] + entities[outer["later"]]
    is_best = np.isin(np.arange(len(outer)), np.unique(others, return_index=True)[1])
    outer = outer[np.argsort(~is_best, kind="stable")][: max(_NEAR_MISSES, SHOWN - len(inner))]
    shown = np.append(inner[: SHOWN - len(outer)], outer)[[*ends, "score", "scored"]]
    return [_link(view, int(entities[rows[0]]), *pair) for pair in shown.tolist()]


def _link(view: View, entity: int, a: int, b: int, score: int, is_scored: bool) -> EntityLink:
    keys, entities = view.keys, view.entities
    a, b = (a, b) if entities[a] == entity else (b, a)
    judgement = view.stored_judgements_of(keys[a]).get(keys[b])
    return EntityLink(
        keys[a],
        keys[b],
        probability(score) if is_scored else None,
        judgement.label if judgement else None,
        bool(entities[b] == entity),
        entity_id(entities[b]),
        bool(judgement and judgement.is_hold),
    )


def _shape(view: View, rows: Array, links: Array) -> Shape:
    tree, keys = backbone(links), view.keys
    weakest, numbers = tree[: _GROUPS - 1], groups(rows, tree[_GROUPS - 1 :])

    def between(some: Array) -> list[tuple[int, int]]:
        a, b = (numbers[np.searchsorted(rows, some[end])] for end in ("earlier", "later"))
        a, b = a[a != b], b[a != b]
        return list(zip(np.minimum(a, b).tolist(), np.maximum(a, b).tolist(), strict=True))

    def group(members: Array) -> MemberGroup:
        named = members if len(members) <= _NAMED_IN_GROUP else members[:1]
        return MemberGroup(len(members), [keys[row] for row in named.tolist()])

    counts = Counter(between(links))
    return Shape(
        [group(rows[numbers == number]) for number in range(len(weakest) + 1)],
        [
            GroupLink(ends, keys[a], keys[b], strength_as_chance(strength), counts[ends])
            for ends, (a, b, strength) in zip(between(weakest), weakest.tolist(), strict=True)
        ],
    )
