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
    a, b, c = _SYMBOL_OF[np.uint8(first)], _SYMBOL_OF[np.uint8(second)], _SYMBOL_OF[np.uint8(third)]
    return (a * _SYMBOLS + b) * _SYMBOLS + c


@leaf
def read_grams(encoded: Encoded, row: int, rarity: Array, grams: Grams) -> float:
    """Replace `grams` with those of a record, and return the vector's squared length."""
    for i in range(grams.size[0]):
        grams.weights[np.uint32(grams.listed[i])] = 0
    record, text = encoded.records[row], encoded.text
    count, squares = 0, 0.0
    for v in range(record.value, record.value + record.value_count):
        value = encoded.values[v]
        start, damping = record.text + value.text, value.damping
        end = start + value.length
        first, second = 0, text[start]
        for at in range(start + 1, end + 1):
            third = text[np.uint64(at)] if at < end else 0
            gram = np.uint32(gram_of(first, second, third))  # an unsigned index is quicker
            first, second = second, third
            weight, before = rarity[gram] * damping, grams.weights[gram]
            if weight > before:  # a gram counts once, where it weighs most
                grams.weights[gram] = weight
                grams.listed[np.uint32(count)] = gram
                squares += weight * weight - before * before
                count += before == 0
    grams.size[0] = count
    return squares


@leaf
def dot(first: Grams, second: Grams) -> float:
    total = 0.0
    for i in range(second.size[0]):
        gram = np.uint32(second.listed[i])
        total += first.weights[gram] * second.weights[gram]
    return total
