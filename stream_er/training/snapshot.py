"""What training reads from a store. It needs no engine, so a replica serves as well."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from stream_er.entities.resolver import ties_of
from stream_er.errors import StoreError
from stream_er.matching import Model
from stream_er.matching.kept import first_model, number_of, read_model
from stream_er.records import Judgement, Record, Rules
from stream_er.settings import Settings
from stream_er.storage import Store, state

_PART = 20_000  # records in memory at a time
MAX_RECORDS = 100_000  # that a model is adapted to, so that training takes bounded memory
RECENT = 200


@dataclass(frozen=True)
class Snapshot:
    store: Store
    header: state.StoreHeader
    model: Model
    given_judgements: Sequence[Judgement] | None

    @classmethod
    def of(
        cls,
        store: Store,
        judgements: Sequence[Judgement] | None,
        model: Model | None,
        settings: Settings | None = None,
    ) -> Self:
        """`judgements` and `model` stand in for the store's, if they are given.

        The starter stands in for a stored model that this release cannot use.
        """
        header = state.read_header(store)
        if header is None:
            raise StoreError(f"the store {store.directory} holds nothing yet")
        kept = model or read_model(store, (header.pending or header.active).model)
        model = kept if isinstance(kept, Model) else first_model(settings or Settings())
        return cls(store, header, model, judgements)

    @cached_property
    def judgements(self) -> Sequence[Judgement]:
        given = self.given_judgements
        return state.read_judgements(self.store) if given is None else given

    def unseen(self, judgements: Sequence[Judgement]) -> list[bool]:
        """Whether each came to the log after the model was trained, or has yet to come to it."""
        numbers = state.read_judgement_numbers(self.store)
        seen = self.model.provenance.lessons.last_judgement
        if seen > self.header.last_judgement:  # the model was trained on another store
            seen = -1
        return [numbers.get(judgement, seen + 1) > seen for judgement in judgements]

    @property
    def awaits_successor(self) -> bool:
        """Whether the model in use was trained, cannot be used, and has no trained successor."""
        in_use = self.header.active.model
        if in_use == self.model.version or self.model.number > number_of(in_use):
            return False
        return number_of(in_use) > 0 and not isinstance(read_model(self.store, in_use), Model)

    @property
    def rules(self) -> Rules:
        return (self.header.pending or self.header.active).rules

    @property
    def last_model_number(self) -> int:
        """After a rollback, that is not the present model's."""
        return max(self.model.number, *map(number_of, self.header.versions))

    @property
    def label_digest(self) -> str:
        """Of the answers to pairs, as if no split or join had been made.

        Those must move no other record, so their labels start no training, and wait for the next.
        """
        decided = [item for item in state.read_stored_judgements(self.store) if item.decision]
        made = {item.judgement for item in decided}
        answers = [*filter(None, map(_answer_under, decided))]
        answers += [judgement for judgement in self.judgements if judgement not in made]
        labels = sorted({(*sorted((j.left, j.right)), j.label) for j in answers})
        return hashlib.sha256(state.encode(labels)).hexdigest()[:16] if labels else ""

    def recent_records(self) -> list[Record]:
        start = max(0, self.header.next_serial - RECENT).to_bytes(8)
        stored = islice(self.store.scan(state.RECORDS, start), RECENT)
        return [state.unpack_record(data) for _, data in stored]

    def sample(self) -> list[Record]:
        """Records in the order of their keys' hashes, so that arrival order changes no model."""
        judged = {key for judgement in self.judgements for key in (judgement.left, judgement.right)}
        bound = 2**32 * MAX_RECORDS / max(self.header.record_count, 1)
        chosen, scan = [], self.store.scan(state.RECORDS)
        while stored := [data for _, data in islice(scan, _PART)]:
            keys = [state.unpack_key(data)[0] for data in stored]
            # A checksum of similar keys is not random enough to sample by.
            orders = ties_of(keys) * np.uint32(0x9E3779B1)
            is_chosen = orders < bound
            if judged:
                is_chosen |= [key in judged for key in keys]
            chosen += [
                (orders.item(i), keys[i], stored[i]) for i in np.flatnonzero(is_chosen).tolist()
            ]
        return [state.unpack_record(data) for _, _, data in sorted(chosen)]


def _answer_under(item: state.StoredJudgement | None) -> Judgement | None:
    while item and item.decision:
        item = item.replaced
    return item.judgement if item else None
