"""Reading a few words' vectors from a user's fastText file.

fastText's own loader needs the whole file in memory, often 7 GB, and trusts it not to be cut short.
"""

import mmap
import struct
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

import numpy as np

from stream_er.encoding.layout import DIMENSIONS
from stream_er.encoding.words import word_hash
from stream_er.errors import InputError
from stream_er.kernels import Array

_MAGIC = struct.pack("<i", 793712314)
# Bucket count, shortest and longest subword; then entries, words and pruned buckets.
_HEADER = struct.Struct("<40x3i12x2i12xq")
_AFTER_WORD = 10  # bytes: the terminator, a count and a type
_MATRIX_HEADER = struct.Struct("<?qq")  # quantised, rows, columns


def read_pretrained(path: Path, words: Collection[str]) -> dict[str, Array]:
    """Unit vectors for those words that a `.bin` or `.vec` file lists, in `DIMENSIONS`."""
    found = read_vectors(path, words)
    if not found:
        return {}
    vectors = _unit(np.array(list(found.values())))
    return dict(zip(found, _unit(_project(vectors)), strict=True))


def read_vectors(path: Path, words: Collection[str]) -> dict[str, Array]:
    """As the file has them. Our words are in lower case, so its first spelling in any case wins."""
    wanted = {word.encode() for word in words}
    try:
        with path.open("rb") as file:
            is_binary = file.peek(len(_MAGIC)).startswith(_MAGIC)
            found = _read_binary(file, wanted) if is_binary else _read_text(file, wanted)
        if not all(np.isfinite(vector).all() for vector in found.values()):
            raise ValueError("it holds NaN or infinity")
    except OSError as error:
        raise InputError(f"{path}: cannot read the word vectors: {error.strerror}") from None
    except (ValueError, struct.error) as error:
        cause = "it is cut short" if isinstance(error, struct.error) else error
        raise InputError(f"{path} is not a usable fastText .bin or .vec file: {cause}") from None
    return {word.decode(): vector for word, vector in found.items()}


def subwords(word: str, shortest: int, longest: int) -> list[str]:
    """The letter runs from which fastText builds a word. An end mark alone is not one."""
    marked = f"<{word}>"
    sizes = range(max(shortest, 1), longest + 1)
    runs = (marked[at : at + size] for size in sizes for at in range(len(marked) - size + 1))
    return [run for run in runs if run not in ("<", ">")]


def _read_text(file: BinaryIO, wanted: set[bytes]) -> dict[bytes, Array]:
    header = file.readline(100).split()
    if len(header) != 2 or not all(part.isdigit() and int(part) for part in header):
        raise ValueError("its first line should hold the word count and the dimension")
    (count, dimension), found, number = map(int, header), {}, 1
    for number, line in enumerate(file, start=2):
        word, _, numbers = line.partition(b" ")
        word = word.lower()
        is_needed = word in wanted and word not in found
        if is_needed or number in (2, count + 1):  # the ends show most kinds of damage
            vector = np.array(numbers.split(), np.float64)
            if len(vector) != dimension:
                raise ValueError(f"line {number} has {len(vector)} numbers, not {dimension}")
            if is_needed:
                found[word] = vector
    if number <= count:
        raise ValueError("it is cut short")
    return found


def _read_binary(file: BinaryIO, wanted: set[bytes]) -> dict[bytes, Array]:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        buckets, shortest, longest, entries, word_count, pruned = _HEADER.unpack_from(data)
        at = _HEADER.size
        listed: dict[bytes, tuple[int, str]] = {}
        for row in range(entries):
            if (end := data.find(b"\0", at)) < 0:
                raise ValueError("it is cut short")
            word, at = data[at:end], end + _AFTER_WORD
            if row < word_count and word.lower() in wanted:
                listed.setdefault(word.lower(), (row, word.decode()))
        is_quantised, rows, dimension = _MATRIX_HEADER.unpack_from(data, at + 8 * max(pruned, 0))
        at += _MATRIX_HEADER.size
        if is_quantised or pruned >= 0:
            raise ValueError("it is quantised; use the full model")
        if dimension <= 0 or min(word_count, buckets) < 0 or rows != word_count + buckets:
            raise ValueError("its sizes disagree")
        if len(data) < at + 4 * rows * dimension:
            raise ValueError("it is cut short")
    matrix = np.memmap(file, "<f4", "r", at, (rows, dimension))
    found = {}
    for word, (row, spelling) in listed.items():
        runs = subwords(spelling, shortest, longest) if buckets else []
        parts = [row, *(word_count + word_hash(run) % buckets for run in runs)]
        found[word] = np.asarray(matrix[parts], np.float64).mean(axis=0)
    return found


def _project(vectors: Array) -> Array:
    """Keep the directions in which these words differ most, and pad if there are too few."""
    directions = np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, ::-1][:, :DIMENSIONS]
    projected = np.zeros((len(vectors), DIMENSIONS))
    projected[:, : directions.shape[1]] = vectors @ directions
    return projected


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
