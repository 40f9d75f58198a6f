"""What an encoder knows of each field: its slot, its weight, and what it adds to the others.

Every value carries a slot, by which later stages find what they have learned of its field. A field
that the model has not met gets a general slot, which says only its kind and its topic.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stream_er.encoding.layout import Encoded, damping_for
from stream_er.kernels import Array, kernel
from stream_er.values import Field, Kind
from stream_er.values.headers import TOPICS, topic_of
from stream_er.values.whole_records import parts_of

GENERAL_SLOTS = len(Kind) * len(TOPICS)
MAX_FIELDS = 64  # that get a slot of their own
IDLE = 1 / 64  # the weight of a field that says nothing of which entity a record is


@dataclass(frozen=True)
class Columns:
    fields: tuple[Field, ...]  # in the order of their slots, which follow the general ones
    # How much each counts in blocking, and where records are compared as wholes.
    weights: Array
    # By field and by another: the share of the first's evidence that is left if the second agrees.
    # It is near 0 for a town given the postcode, and 1 for fields that vary apart.
    novelty: Array

    @classmethod
    def of(cls, fields: Iterable[Field]) -> Self:
        """Equal weights, and no dependence."""
        parts = (part for f in fields if f.kind is not Kind.IGNORED for part in parts_of(f))
        named = {part.name: Field(part.name, part.kind) for part in parts}
        kept = tuple(named.values())[:MAX_FIELDS]
        return cls(kept, np.ones(len(kept), np.float32), np.ones((len(kept),) * 2, np.float32))

    @cached_property
    def _slots(self) -> dict[str, int]:
        return {field.name: slot for slot, field in enumerate(self.fields, GENERAL_SLOTS)}

    def slot_of(self, field: Field) -> int:
        return self._slots.get(field.name) or general_slot(field)

    def weigh(self, encoded: Encoded) -> None:
        """Fill in each value's damping."""
        _damp(encoded.values, self.weights)


def general_slot(field: Field) -> int:
    return field.kind * len(TOPICS) + topic_of(field.name)


@kernel
def _damp(values: Array, weights: Array) -> None:
    for value in values:
        weight = weights[value.slot - GENERAL_SLOTS] if value.slot >= GENERAL_SLOTS else 1.0
        value.damping = damping_for(value.word_count) * weight
