"""What training reads from a store. It needs no engine, so a replica serves as well."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from stream_er.engine.generation import BATCH, ties_of
from stream_er.errors import StoreError
from stream_er.matching import Model
from stream_er.records import Judgement, Record, Rules
from stream_er.storage import Store, state

MAX_RECORDS = 100_000  # that a model is adapted to, so that training takes bounded memory
RECENT = 200


@dataclass(frozen=True)
class Snapshot:
    store: Store
    header: state.Header
    model: Model
    given_judgements: Sequence[Judgement] | None

    @classmethod
    def of(cls, store: Store, judgements: Sequence[Judgement] | None, model: Model | None) -> Self:
        """`judgements` and `model` stand in for the store's, if they are given."""
        header = state.read_header(store)
        if header is None:
            raise StoreError(f"the store {store.directory} holds nothing yet")
        return cls(
            store,
            header,
            model or state.read_model(store, (header.pending or header.active).model),
            judgements,
        )

    @cached_property
    def judgements(self) -> Sequence[Judgement]:
        given = self.given_judgements
        return state.read_judgements(self.store) if given is None else given

    @property
    def rules(self) -> Rules:
        return (self.header.pending or self.header.active).rules

    @property
    def last_model_number(self) -> int:
        """After a rollback, that is not the present model's."""
        return max(self.model.number, *(int(v.split("-")[0]) for v in self.header.versions))

    @property
    def label_digest(self) -> str:
        labels = sorted((*sorted((j.left, j.right)), j.label) for j in self.judgements)
        return hashlib.sha256(state.encode(labels)).hexdigest()[:16] if labels else ""

    def recent_records(self) -> list[Record]:
        start = max(0, self.header.next_serial - RECENT).to_bytes(8)
        stored = islice(self.store.scan(state.RECORDS, start), RECENT)
        return [state.unpack_record(data)[0] for _, data in stored]

    def sample(self) -> list[Record]:
        """Records in the order of their keys' hashes, so that arrival order changes no model."""
        judged = {key for judgement in self.judgements for key in (judgement.left, judgement.right)}
        bound = 2**32 * MAX_RECORDS / max(self.header.record_count, 1)
        chosen, scan = [], self.store.scan(state.RECORDS)
        while stored := [data for _, data in islice(scan, BATCH)]:
            keys = [state.unpack_key(data)[0] for data in stored]
            # A checksum of similar keys is not random enough to sample by.
            orders = ties_of(keys) * np.uint32(0x9E3779B1)
            is_chosen = orders < bound
            if judged:
                is_chosen |= [key in judged for key in keys]
            chosen += [
                (orders.item(i), keys[i], stored[i]) for i in np.flatnonzero(is_chosen).tolist()
            ]
        return [state.unpack_record(data)[0] for _, _, data in sorted(chosen)]
