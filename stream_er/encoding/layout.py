"""Encoded records as flat arrays: a record has values, a value has words, a word has letters."""

from typing import NamedTuple

import numpy as np

from stream_er.kernels import Array, copy_items, leaf, prefetch, with_room

# What is compared of one record. These bound the cost of a pair; the store keeps everything.
MAX_VALUES = 250
MAX_WORDS = 512
MAX_WORD_LENGTH = 40
MAX_LETTERS = MAX_WORDS * MAX_WORD_LENGTH

DIMENSIONS = 32  # of an embedding

# A word's shape.
LETTERS, DIGITS, MIXED = 1, 2, 3

# Counts are signed, since numba turns a sum of signed and unsigned numbers into a float.
# `text` counts from the start of the record's text, and `word` from its first word.
WORD = np.dtype(
    [
        ("hash", "u4"),
        ("letter_set", "i4"),  # one bit a letter, to rule out an edit distance cheaply
        ("rarity", "f4"),
        ("text", "i2"),
        ("length", "i1"),
        ("shape", "i1"),
        ("value", "i2"),
        ("repeated", "?"),  # the record has this word elsewhere, and it counts there
        ("contrast", "i1"),  # in hundredths; see `Statistics`
    ],
    align=True,
)
VALUE = np.dtype(
    [
        ("field", "u4"),  # a hash of the field's name; a record's values are sorted by it
        ("hash", "u4"),
        ("rarity", "f4"),
        # Scales its words, so that a long text or an idle column does not drown the others.
        ("damping", "f4"),
        ("text", "i2"),
        ("length", "i2"),
        ("word", "i2"),
        ("word_count", "i2"),
        ("slot", "i2"),  # its field's place in `Columns`
        ("kind", "i1"),
    ],
    align=True,
)
RECORD = np.dtype(
    [
        ("text", "i8"),
        ("word", "i8"),
        ("value", "i8"),
        ("hash", "u4"),
        ("word_count", "i2"),
        ("value_count", "i2"),
        ("embedding", "i1", (DIMENSIONS,)),
    ],
    align=True,
)


_UNDAMPED_WORDS, _DAMPING_POWER = 10, 0.75


@leaf
def damping_for(word_count: int) -> float:
    return (
        1.0 if word_count <= _UNDAMPED_WORDS else (_UNDAMPED_WORDS / word_count) ** _DAMPING_POWER
    )


class Encoded(NamedTuple):
    records: Array
    values: Array
    words: Array
    text: Array  # the words' letters, with no spaces


@leaf
def prefetch_contents(encoded: Encoded, row: int) -> None:
    """The first cache lines of a record's text and values, which are all of a short one."""
    record = encoded.records[row]
    for line in range(2):
        prefetch(encoded.text, record.text + 64 * line)
    for line in range(4):
        prefetch(encoded.values, record.value + 2 * line)


@leaf
def prefetch_words(encoded: Encoded, row: int) -> None:
    for line in range(4):
        prefetch(encoded.words, encoded.records[row].word + 3 * line)


class EncodedRows:
    """Every encoded record of a matcher, by row."""

    def __init__(self, expected: int = 0) -> None:
        self._expected = expected  # rows, so that the arrays are seldom copied
        self.arrays = Encoded(*(np.zeros(0, dtype) for dtype in (RECORD, VALUE, WORD, np.uint8)))
        self._used = self._staged = [0, 0, 0, 0]

    def __len__(self) -> int:
        return self._used[0]

    def stage(self, batch: Encoded) -> None:
        """Put a batch after the last row. It is overwritten later unless it is kept."""
        outlook = self._expected / max(len(self) + len(batch.records), 1)
        self.arrays = Encoded(
            *(
                with_room(array, used + len(part), outlook)
                for array, used, part in zip(self.arrays, self._used, batch, strict=True)
            )
        )
        for array, used, part in zip(self.arrays, self._used, batch, strict=True):
            copy_items(array, used, part)
        staged = self.arrays.records[len(self) : len(self) + len(batch.records)]
        for name, used in zip(("value", "word", "text"), self._used[1:], strict=True):
            staged[name] += used
        self._staged = [used + len(part) for used, part in zip(self._used, batch, strict=True)]

    def keep_staged(self) -> None:
        self._used = self._staged
