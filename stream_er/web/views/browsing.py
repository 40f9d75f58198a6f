"""The entities with several records, by size or by their weakest link."""

from typing import Literal

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.engine.reporting import entity_id
from stream_er.kernels import Array
from stream_er.queries.backbone import backbone, links_among
from stream_er.records import Record
from stream_er.web.views.entities import strength_as_chance

Order = Literal["weakest_link", "size"]

# It outlives the query that made it, so it has serial numbers, and neither rows nor values.
_RANKED = np.dtype([("entity", "i8"), ("size", "i8"), ("strength", "i8"), ("serials", "i8", 2)])


class ListedEntity(msgspec.Struct, frozen=True):
    id: str
    size: int
    weakest_link: float
    records: list[Record]  # at the two ends of that link, unless they have changed since


class EntityPage(msgspec.Struct, frozen=True):
    total: int
    entities: list[ListedEntity]


def rank_entities(view: View) -> Array:
    """Weakest first. It takes a pass over the store."""
    tree = backbone(links_among(view, view.all_pairs()))
    entities, firsts, links = np.unique(
        view.entities[tree["earlier"]], return_index=True, return_counts=True
    )
    ranked, weakest = np.empty(len(entities), _RANKED), tree[firsts]
    ranked["entity"], ranked["size"], ranked["strength"] = entities, links + 1, weakest["strength"]
    ranked["serials"] = view.serials[np.column_stack([weakest["earlier"], weakest["later"]])]
    return ranked[np.argsort(firsts)]


def entity_page(view: View, ranked: Array, order: Order, page: slice) -> EntityPage:
    if order == "size":
        ranked = ranked[np.argsort(-ranked["size"], kind="stable")]
    listed = [
        ListedEntity(
            entity_id(entity), size, strength_as_chance(strength), view.records(view.rows_of(ends))
        )
        for entity, size, strength, ends in ranked[page].tolist()
    ]
    return EntityPage(len(ranked), listed)
