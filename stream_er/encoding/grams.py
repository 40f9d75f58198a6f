"""A record's letter 3-grams, weighted by rarity. They are read from its text when needed."""

from typing import NamedTuple

import numpy as np

from stream_er.encoding.layout import MAX_LETTERS, Encoded
from stream_er.kernels import Array, leaf

_ALPHABET = "\0" + "abcdefghijklmnopqrstuvwxyz0123456789."  # zero pads a value's ends
_SYMBOLS = len(_ALPHABET)
GRAM_COUNT = _SYMBOLS**3
_SYMBOL_OF = np.array([max(0, _ALPHABET.find(chr(byte))) for byte in range(256)], np.uint8)


class Grams(NamedTuple):
    """Room for one record's grams, as a list and as a dense vector."""

    listed: Array
    weights: Array  # by gram, and zero for those that the record lacks
    size: Array  # one number, kept in an array so that kernels can change it


def empty_grams() -> Grams:
    return Grams(
        np.zeros(MAX_LETTERS, np.int32), np.zeros(GRAM_COUNT, np.float32), np.zeros(1, np.int64)
    )


@leaf
def gram_of(first: int, second: int, third: int) -> int:
    return (_SYMBOL_OF[first] * _SYMBOLS + _SYMBOL_OF[second]) * _SYMBOLS + _SYMBOL_OF[third]


@leaf
def read_grams(encoded: Encoded, row: int, rarity: Array, grams: Grams) -> float:
    """Replace `grams` with those of a record, and return the vector's squared length."""
    for i in range(grams.size[0]):
        grams.weights[grams.listed[i]] = 0
    record, text = encoded.records[row], encoded.text
    count, squares = 0, 0.0
    for v in range(record.value, record.value + record.value_count):
        value = encoded.values[v]
        start = record.text + value.text
        end = start + value.length
        for at in range(start, end):
            gram = gram_of(
                text[at - 1] if at > start else 0, text[at], text[at + 1] if at + 1 < end else 0
            )
            weight, before = rarity[gram] * value.damping, grams.weights[gram]
            if weight > before:  # a gram counts once, where it weighs most
                grams.weights[gram] = weight
                grams.listed[count] = gram
                squares += weight * weight - before * before
                count += before == 0
    grams.size[0] = count
    return squares


@leaf
def dot(first: Grams, second: Grams) -> float:
    total = 0.0
    for i in range(second.size[0]):
        gram = second.listed[i]
        total += first.weights[gram] * second.weights[gram]
    return total
