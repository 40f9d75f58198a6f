"""A table's profile: what the classifier is told about the table that a pair comes from.

One similarity means different things in different tables. A code that is one digit off is a slip
where near misses are rare, and the next item where they are not. So the classifier reads each
field's features beside that field's profile, and has learned across many tables how to weigh them.
`training.profiling` measures it. It depends on no score, so no mistake can confirm itself.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_er.encoding.columns import GENERAL_SLOTS, Columns, general_slot
from stream_er.kernels import Array
from stream_er.values import Kind
from stream_er.values.headers import TOPICS

# Shares of records are on a logarithmic scale, and their names end in `_rate`.
FIELD_MEASURES = (
    "is_measured",
    "is_idle",
    # Its values.
    "filled",
    "words",
    "letters",
    "digit_share",
    "rarity",
    "unique_share",
    "information",
    "information_share",  # of the record's
    "contrast",
    "given_names",
    "implied",  # how far another field's agreement implies this one's
    "implies",
    # How often it agrees: by chance, among candidates, and with a record's best candidate.
    "chance_similarity",
    "candidate_similarity",
    "best_equal",
    "best_similarity",
    "best_substituted",
    "best_contrast",
    "best_numbers_differ",
    # Where the other fields would single out one entity.
    "identified_rate",
    "identified_equal",
    "identified_similarity",
    # Where the other fields are also alike throughout.
    "twin_rate",
    "twin_equal",
    "twin_near",
    "twin_similarity",
    # How alike the other fields are where this one is rare and equal, or is a near miss.
    "equal_rate",
    "equal_others",
    "near_rate",
    "near_others",
)
TABLE_MEASURES = (
    "is_measured",
    "size",
    "unsampled",  # how much larger the table is than the sample that was counted
    "link_only",
    "unique_share",  # of records whose source is unique
    "fields",
    "words",
    "information",
    "has_people",
    "has_address",
    "has_identifier",
    # Records whose best candidate is alike to each degree, or agrees on much.
    "vague_rate",
    "alike_rate",
    "close_rate",
    "equal_rate",
    "covered_rate",
    "evidence_rate",
    "strong_evidence_rate",
    "best_source_rate",  # as `alike_rate`, in the source for which that is highest
    "crowding",  # how many close candidates such a record has
    # The same within unique sources, where every look-alike is known to be another entity.
    "has_known_others",
    "other_vague_rate",
    "other_alike_rate",
    "other_close_rate",
)
ROLE_INPUTS = len(Kind) + len(TOPICS) + len(FIELD_MEASURES) + len(TABLE_MEASURES)


@dataclass(frozen=True)
class Profile:
    slots: Array  # for each of the encoder's own fields, the general slot with its kind and topic
    fields: Array  # FIELD_MEASURES for each
    table: Array  # TABLE_MEASURES

    @classmethod
    def unmeasured(cls, columns: Columns) -> Self:
        slots = np.array([general_slot(field) for field in columns.fields], np.uint8)
        fields = np.zeros((len(slots), len(FIELD_MEASURES)), np.float32)
        return cls(slots, fields, np.zeros(len(TABLE_MEASURES), np.float32))

    def role_inputs(self) -> Array:
        """A line for every slot: its kind, its topic, its measures and the table's."""
        kinds, topics = np.divmod(np.append(np.arange(GENERAL_SLOTS), self.slots), len(TOPICS))
        fields = np.pad(self.fields, ((GENERAL_SLOTS, 0), (0, 0)))
        table = np.broadcast_to(self.table, (len(kinds), len(self.table)))
        parts = np.eye(len(Kind))[kinds], np.eye(len(TOPICS))[topics], fields, table
        return np.hstack(parts, dtype=np.float32)
