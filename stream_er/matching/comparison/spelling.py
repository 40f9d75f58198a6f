"""How alike two spellings are."""

from functools import cache

import numpy as np

from stream_er.encoding.lookup import Lookup, lookup_of, position
from stream_er.encoding.words import word_hash
from stream_er.kernels import Array, combine, kernel, leaf
from stream_er.values import nickname_pairs

MAX_EDIT_LENGTH = 62  # one bit a letter in a 64-bit word


@leaf
def edit_distance(text: Array, a: int, a_length: int, b: int, b_length: int, masks: Array) -> int:
    """Insertions, deletions, substitutions and swaps of neighbours between two runs of `text`.

    This is Hyyrö's bit-parallel method. `masks` has 128 zeros, and is left that way.
    """
    for i in range(a_length):
        masks[text[a + i]] |= 1 << i
    distance, last = np.int64(a_length), 1 << (a_length - 1)
    rises, falls, diagonal, previous = -1, 0, 0, 0
    for j in range(b_length):
        equal = masks[text[b + j]]
        swapped = ((~diagonal & equal) << 1) & previous
        diagonal = (((equal & rises) + rises) ^ rises) | equal | falls | swapped
        gains, losses = falls | ~(diagonal | rises), diagonal & rises
        distance += np.int64((gains & last) != 0) - np.int64((losses & last) != 0)
        gains = (gains << 1) | 1
        rises, falls, previous = (losses << 1) | ~(diagonal | gains), gains & diagonal, equal
    for i in range(a_length):
        masks[text[a + i]] = 0
    return int(distance)


@leaf
def same_letters(text: Array, a: int, b: int, length: int) -> bool:
    same = 0
    while same < length and text[a + same] == text[b + same]:
        same += 1
    return same == length


@leaf
def is_contraction(text: Array, short: int, short_length: int, long: int, long_length: int) -> bool:
    """As `rd` and `dept` are: the word's first letter, and then some others in order."""
    used = 0
    if text[short] == text[long]:
        for at in range(long, long + long_length):
            used += used < short_length and text[at] == text[short + used]
    return used == short_length


@cache
def nicknames() -> Lookup:
    pairs = np.array([[word_hash(name) for name in pair] for pair in nickname_pairs()], np.int64)
    # Each name is also paired with itself, which marks it as a real name.
    return lookup_of(
        np.unique(_pair_hashes(np.vstack([pairs, pairs[:, [0, 0]], pairs[:, [1, 1]]])))
    )


@kernel
def _pair_hashes(pairs: Array) -> Array:
    hashes = np.empty(len(pairs), np.int64)
    for i in range(len(pairs)):
        hashes[i] = _pair_hash(pairs[i, 0], pairs[i, 1])
    return hashes


@leaf
def _pair_hash(a: int, b: int) -> int:
    return combine(min(a, b), max(a, b))


@leaf
def is_nickname(known: Lookup, a: int, b: int) -> bool:
    return position(known, _pair_hash(a, b)) >= 0


@leaf
def is_given_name(known: Lookup, word: int) -> bool:
    return is_nickname(known, word, word)
