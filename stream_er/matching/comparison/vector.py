"""What a similarity vector holds.

The shared features mean the same in every schema, so a classifier trained on other people's
data can read them. Changing one, or how records are encoded, needs a new `FEATURE_VERSION`.
"""

import numpy as np

from stream_er.encoding.encoder import OWN_FIELDS

FEATURE_VERSION = 1
ABSENT = -1.0  # a feature with nothing to compare

# A doubt makes a pair need more evidence. A conflict keeps it apart, whatever agrees or bridges it.
NO_OBJECTION, DOUBT, CONFLICT = range(3)

_KIND_GROUPS = ("given_name", "name", "date", "address", "phone", "personal", "code", "number")

# Each feature with the way that it may move a score: up (1), down (-1) or either (0).
SHARED_FEATURES = {
    # The records as wholes.
    "gram_cosine": 1,
    "gram_containment": 1,  # of the smaller record in the larger
    "word_cosine": 1,
    "word_containment": 1,  # of the better covered record, counting near spellings
    "word_coverage": 1,  # of the other one
    "embedding_cosine": 1,
    "fewer_words": 0,
    # Sums of rarity. At 1, what is shared would single out one record of the store.
    "shared_rarity": 1,
    "rarest_shared": 1,
    "unshared_less": -1,  # in fields that both have, for the record with less of it
    "unshared_more": -1,
    "rarest_unshared": -1,  # the lesser of the two records' rarest
    # Numbers and codes inside text.
    "shared_numbers": 1,
    "unshared_numbers": -1,
    "shared_codes": 1,
    "unshared_codes": -1,
    # Fields, pooled.
    "common_fields": 0,
    "mean_similarity": 1,
    "agreement": 1,
    "disagreement": -1,
    "lead_similarity": 1,  # of the short field that says most
    "lead_containment": 1,
    "lead_shared": 1,
    "lead_unshared": -1,
    "least_similarity": 1,
    # Fields by kind. Agreement and disagreement are apart, so that both are 0 if absent.
    **{
        f"{kind}_{side}": direction
        for kind in _KIND_GROUPS
        for side, direction in (("agreement", 1), ("disagreement", -1))
    },
    "is_person": 0,
}
SHARED_COUNT = len(SHARED_FEATURES)

VECTOR = np.dtype(
    [
        *((name, "f4") for name in SHARED_FEATURES),
        # For each of the encoder's own fields, or ABSENT.
        ("field_similarity", "f4", (OWN_FIELDS,)),
        ("field_rarity", "f4", (OWN_FIELDS,)),
        ("objection", "f4"),
    ]
)
