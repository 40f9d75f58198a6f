"""What comparing a pair yields: features of the two records, and features of each field.

They mean the same in every schema, so a classifier trained on other people's data can read them.
Changing one, or how records are encoded, needs a new `FEATURE_VERSION`.

Each has a direction: more of it may only raise a score (1), only lower it (-1), or do either (0).
All are 0 where there is nothing to compare, and stay below about 4. Of two named `_less` and
`_more`, the first is for the record that has less of it. So an omission shows only in the second,
and a substitution in both.
"""

from typing import NamedTuple, Self

import numpy as np

from stream_er.kernels import Array

FEATURE_VERSION = 2

RECORD_FEATURES = {
    "gram_cosine": 1,
    "gram_containment": 1,  # of the smaller record in the larger
    "word_cosine": 1,
    "word_containment": 1,  # of the better covered record, counting near spellings
    "word_coverage": 1,  # of the other one
    "embedding_cosine": 1,
    "fewer_words": 0,
    "common_fields": 0,
    # Sums of rarity, squashed. A sum of 1 would single out one record of the store.
    "information": 0,  # of the record that says less
    "shared_rarity": 1,
    "agreement": 1,  # of whole values, where fields that vary together count once
    "rarest_shared": 1,
    "unshared_less": -1,  # in fields that both have
    "unshared_more": -1,
    "shared_codes": 1,  # words of letters and digits, wherever they stand
    "unshared_codes": -1,
    "mean_similarity": 1,
    "least_similarity": 1,
    # People, whichever fields hold their names.
    "given_name_agrees": 1,
    "given_name_differs": -1,  # by more than a slip
    "given_names_real": -1,  # they differ, if only by a letter, and both are names
    "surname_agrees": 1,
    "surname_differs": -1,
    "generation_differs": -1,  # Sr and Jr, or II and III
    "generation_missing": -1,
    "birth_years_apart": -1,
}

FIELD_FEATURES = {
    "equal": 1,
    "similarity": 1,  # by the field's kind
    "spelling": 1,
    "containment": 1,  # of one value's words in the other record
    "coverage": 1,  # of the other value's
    "shared_rarity": 1,
    "agreement": 1,  # the values' rarity, as far as they agree
    "novel_agreement": 1,  # less what the pair's rarer agreeing fields imply
    "shared_numbers": 1,
    "shared_codes": 1,
    "unshared_less": -1,  # rarity
    "unshared_more": -1,
    "missing_less": -1,  # words with no counterpart
    "missing_more": -1,
    "contrast_less": -1,  # the highest among inexact words
    "contrast_more": -1,
    "numbers_less": -1,  # numbers with no counterpart
    "numbers_more": -1,
    "codes_less": -1,
    "marks_less": -1,  # sizes, numerals, compass points and other very short words
    "initials_less": -1,  # those of one letter
    "given_names_less": -1,
    "gap_less": -1,  # the longest run of missing words
    "first_word_less": -1,
    "early_words": -1,  # missing words, the earlier the more
    "real_words": -1,  # nearly alike, but each common enough to be no slip
    "real_values": -1,  # the same for whole values
    "numbers_differ": -1,  # in value or in order
    "edits": -1,
    "distance": -1,  # between numbers, days or places
    "ends_differ": -1,  # only the last two characters, as in a run of codes
    "words": 0,
    "letters": 0,
    "digit_share": 0,
    # A value whose field the other record lacks is compared with all of that record.
    "unpaired": 0,
    "faces_its_kind": 0,  # the other record has an unpaired value of the same kind
}

RECORD_VECTOR = np.dtype([(name, "f4") for name in RECORD_FEATURES])
FIELD_VECTOR = np.dtype([(name, "f4") for name in FIELD_FEATURES])


class Comparisons(NamedTuple):
    """The features of some pairs. Pair `i` has the lines `starts[i]:starts[i + 1]` of `fields`."""

    records: Array  # a RECORD_VECTOR for each pair
    fields: Array  # FIELD_VECTORs
    slots: Array  # the field of each of those
    starts: Array

    @property
    def pair_count(self) -> int:
        return len(self.records)

    @property
    def owners(self) -> Array:
        """The pair of each line of `fields`."""
        return np.repeat(np.arange(self.pair_count), np.diff(self.starts))

    def take(self, pairs: Array) -> Self:
        counts = self.starts[pairs + 1] - self.starts[pairs]
        starts = np.append(0, np.cumsum(counts))
        lines = np.repeat(self.starts[pairs] - starts[:-1], counts) + np.arange(starts[-1])
        records = as_vectors(as_matrix(self.records)[pairs], RECORD_VECTOR)
        fields = as_vectors(as_matrix(self.fields)[lines], FIELD_VECTOR)
        return type(self)(records, fields, self.slots[lines], starts)


def as_matrix(vectors: Array) -> Array:
    return vectors.view(np.float32).reshape(len(vectors), vectors.itemsize // 4)


def as_vectors(matrix: Array, dtype: np.dtype) -> Array:
    return np.ascontiguousarray(matrix, np.float32).view(dtype)[:, 0]
