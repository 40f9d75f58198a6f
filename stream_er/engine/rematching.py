"""A rematch under way: the next generation, built beside the one that serves."""

from collections.abc import Sequence

import numpy as np

from stream_er.engine.foresight import Change
from stream_er.engine.generation import BATCH, Generation
from stream_er.entities.graph import SCORED
from stream_er.kernels import Array
from stream_er.matching.matcher import Pipeline
from stream_er.storage import Store, state
from stream_er.storage.catalog import Catalog

# In the store, `row` and `partner` are serial numbers.
_STORED = SCORED.newbyteorder("<")
_PAIRS_PER_PART = state.PART_BYTES // _STORED.itemsize


class Rematching:
    """Its pairs wait in the store, so a restart goes on from where it was."""

    def __init__(self, generation: Generation, store: Store, catalog: Catalog, parts: int) -> None:
        self.generation, self.parts = generation, parts
        self._store, self._catalog = store, catalog

    def advance(self, count: int, pipeline: Pipeline | None) -> None:
        while count > 0 and self.generation.is_behind:
            self._keep(self.generation.advance(min(count, BATCH), pipeline)[1])
            count -= BATCH

    def remove(self, rows: Array, neighbours: Array) -> None:
        self._keep(self.generation.remove(rows, neighbours))

    def foresee(self, changes: Sequence[Change]) -> None:
        """Of the changes, only the removal of a record that it has reached concerns it."""
        reached = self._catalog.serial_at(self.generation.next_row)
        self.generation.foresee([change for change in changes if change.serial < reached])

    def take_pairs(self) -> Array:
        """The pairs whose records are both still there. They leave the store."""
        data = b"".join(self._store.get_many(self._part_keys()))
        scored = np.frombuffer(data, _STORED).astype(SCORED)
        self.discard()
        live_rows = self._catalog.live_rows()
        live = self._catalog.serials[live_rows]
        scored = scored[np.isin(scored["row"], live) & np.isin(scored["partner"], live)]
        for end in ("row", "partner"):
            scored[end] = live_rows[np.searchsorted(live, scored[end])]
        return scored

    def discard(self) -> None:
        self._store.staged.update(dict.fromkeys(self._part_keys()))

    def _part_keys(self) -> list[bytes]:
        return [state.numbered(state.REMATCHED, part) for part in range(self.parts)]

    def _keep(self, scored: Array) -> None:
        stored = scored.astype(_STORED)
        for end in ("row", "partner"):
            stored[end] = self._catalog.serials[scored[end]]
        for start in range(0, len(stored), _PAIRS_PER_PART):
            part = stored[start : start + _PAIRS_PER_PART]
            self._store.staged[state.numbered(state.REMATCHED, self.parts)] = part.tobytes()
            self.parts += 1
