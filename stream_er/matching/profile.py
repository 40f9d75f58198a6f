"""A table's profile: what the classifier is told about the table that a pair comes from.

One similarity means different things in different tables. A code that is one digit off is a slip
where near misses are rare, and the next item where they are not. So the classifier reads each
field's features beside that field's profile, and has learned across many tables how to weigh them.
`training.profiling` measures it. No score of the serving model enters it, so none confirms itself.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from stream_er.encoding.columns import GENERAL_SLOTS, Columns, general_slot
from stream_er.kernels import Array
from stream_er.values import Kind
from stream_er.values.headers import TOPICS

BEST_SCORE_BOUNDS = (-8, -6, -4, -2, 0, 2, 4)  # log-odds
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
    # Among pairs to which a preliminary network gives a fair chance, and a small one.
    *(
        f"{group}_{measure}"
        for group in ("likely", "doubtful")
        for measure in ("equal", "similarity", "unlike", "substituted", "numbers_differ")
    ),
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
    # By that network's scores: records by their best, how many partners they have from each
    # score on, and how far the best leads the next.
    *(f"best_from_{bound}_rate" for bound in BEST_SCORE_BOUNDS),
    *(f"{group}_partners" for group in ("doubtful", "likely", "sure")),
    *(f"{group}_lead" for group in ("unlikely", "doubtful", "likely")),
)
IS_IDLE = len(Kind) + len(TOPICS) + FIELD_MEASURES.index("is_idle")  # among the role inputs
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

    @property
    def is_unmeasured(self) -> bool:
        return not self.table.any()

    @property
    def record_count(self) -> float:
        """Of the table, roughly."""
        return 10 ** (float(self.table[TABLE_MEASURES.index("size")]) + 3)

    def with_measures(self, fields: Mapping[str, Array], table: Mapping[str, Any]) -> Self:
        """These, by name, in place of its own."""
        profile = replace(self, fields=self.fields.copy(), table=self.table.copy())
        for name, column in fields.items():
            profile.fields[:, FIELD_MEASURES.index(name)] = column
        for name, number in table.items():
            profile.table[TABLE_MEASURES.index(name)] = number
        return profile

    def role_inputs(self) -> Array:
        """A line for every slot: its kind, its topic, its measures and the table's."""
        kinds, topics = np.divmod(np.append(np.arange(GENERAL_SLOTS), self.slots), len(TOPICS))
        fields = np.pad(self.fields, ((GENERAL_SLOTS, 0), (0, 0)))
        table = np.broadcast_to(self.table, (len(kinds), len(self.table)))
        parts = np.eye(len(Kind))[kinds], np.eye(len(TOPICS))[topics], fields, table
        return np.hstack(parts, dtype=np.float32)
