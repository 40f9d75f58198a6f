"""What a change of model does to the entities."""

import msgspec
import numpy as np

from stream_er.engine import Driver, View
from stream_er.engine.generation import BATCH
from stream_er.engine.log import Rematch, Switch
from stream_er.errors import ModelError
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.records import RecordKey
from stream_er.settings import Settings
from stream_er.storage import Store

_EXAMPLES = 5


class Regrouping(msgspec.Struct, frozen=True):
    """The entities that merge, or that split. An example is two records that this affects."""

    count: int
    examples: list[tuple[RecordKey, RecordKey]]


class EntityChanges(msgspec.Struct, frozen=True):
    entities_before: int
    entities_after: int
    merges: Regrouping  # later entities with records of several earlier ones
    splits: Regrouping  # earlier entities whose records part


def entity_changes(view: View, before: Array) -> EntityChanges:
    """`before` is an earlier copy of `view.entities`, with no record added or deleted since."""
    rows = view.live_rows()
    old, new = before[rows], view.entities[rows]
    # One row for each part that an old entity and a new one have in common.
    parts = rows[np.unique(old << 32 | new, return_index=True)[1]]
    merges, splits = (_regrouping(view, parts, of[parts]) for of in (view.entities, before))
    return EntityChanges(len(np.unique(old)), len(np.unique(new)), merges, splits)


def _regrouping(view: View, parts: Array, entities: Array) -> Regrouping:
    order = np.argsort(entities, kind="stable")
    _, starts, counts = np.unique(entities[order], return_index=True, return_counts=True)
    starts, rows = starts[counts > 1], parts[order].tolist()
    shown = np.random.default_rng(0).permutation(starts)[:_EXAMPLES]
    return Regrouping(len(starts), [(view.keys[rows[i]], view.keys[rows[i + 1]]) for i in shown])


def candidate_of(view: View) -> Model:
    if (candidate := view.candidate) is None:
        raise ModelError("no model is waiting for approval")
    return candidate


def preview_on_copy(copy: Store, settings: Settings) -> EntityChanges:
    """Rematch a copy of a store with its candidate, so that the counts are exact."""
    driver = Driver(copy, settings)
    candidate = candidate_of(driver.view)

    def rematch() -> None:
        while driver.view.rematching:
            driver.apply([Rematch(BATCH)], is_heard=False)

    rematch()
    before = driver.view.entities.copy()
    driver.apply([Switch(candidate.to_bytes(), pin=False)])
    rematch()
    return entity_changes(driver.view, before)
