"""Record embeddings: fastText word vectors composed by smooth inverse frequency (SIF)."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from stream_er.encoding.corpus import Corpus
from stream_er.encoding.layout import DIMENSIONS, MAX_WORD_LENGTH, Encoded
from stream_er.encoding.lookup import Lookup, lookup_of, position
from stream_er.encoding.word_vectors import (
    MAX_SUBWORD,
    MIN_SUBWORD,
    SUBWORD_BUCKETS,
    train_word_vectors,
)
from stream_er.kernels import FNV_START, Array, fnv, kernel, leaf

EMBEDDING_LENGTH = 127  # so that each number fits a byte
SIF_SMOOTHING = 1e-4
_DIRECTION_RECORDS = 10_000


@dataclass(frozen=True)
class Embedding:
    """With no words, as in a new stream, every record's embedding is zero."""

    hashes: Array  # of the known words, sorted
    vectors: Array  # theirs, already scaled by their SIF weights
    subword_vectors: Array  # fastText's buckets, from which an unknown word is made
    common_direction: Array  # the first principal component, which SIF removes

    @classmethod
    def empty(cls) -> Self:
        none = np.zeros((0, DIMENSIONS), np.float16)
        return cls(np.zeros(0, np.uint32), none, none, np.zeros(DIMENSIONS, np.float32))

    @classmethod
    def train(cls, encoded: Encoded, pretrained: Path | None = None) -> Self:
        """Train on the first records, which the caller has shuffled.

        `pretrained` is a fastText `.bin` or `.vec` file to start from. The result is empty if
        the records share too few words, or if training diverges.
        """
        corpus = Corpus.of(encoded)
        words, vectors, subword_vectors = train_word_vectors(corpus, pretrained)
        if len(words) == 0:
            return cls.empty()
        # Training can diverge short of NaN, as on codes padded with many zeros.
        if np.abs(subword_vectors).max() > np.finfo(np.float16).max:
            return cls.empty()
        weights = SIF_SMOOTHING / (SIF_SMOOTHING + corpus.frequencies[words])
        plain = cls(
            corpus.hashes[words],
            (vectors * weights[:, None]).astype(np.float16),
            subword_vectors.astype(np.float16),
            np.zeros(DIMENSIONS, np.float32),
        )
        sample = encoded._replace(records=encoded.records[:_DIRECTION_RECORDS].copy())
        plain.embed(sample)
        embedded = sample.records["embedding"].astype(np.float64)
        direction = np.linalg.eigh(embedded.T @ embedded).eigenvectors[:, -1]
        return replace(plain, common_direction=direction.astype(np.float32))

    @cached_property
    def _tables(self) -> tuple[Lookup, Array, Array, Array]:
        arrays = (self.vectors, self.subword_vectors, self.common_direction)
        vectors, subword_vectors, direction = (array.astype(np.float32) for array in arrays)
        return lookup_of(self.hashes), vectors, subword_vectors, direction

    def embed(self, encoded: Encoded) -> None:
        """Fill in each record's embedding, scaled to `EMBEDDING_LENGTH`."""
        _embed(encoded, *self._tables)


@kernel
def _embed(
    encoded: Encoded, known: Lookup, vectors: Array, subword_vectors: Array, direction: Array
) -> None:
    if len(vectors) == 0:
        return
    total = np.zeros(DIMENSIONS, np.float32)
    runs = np.zeros((MAX_WORD_LENGTH + 2) * (MAX_SUBWORD - MIN_SUBWORD + 1), np.uint32)
    for record in encoded.records:
        total[:] = 0
        for w in range(record.word, record.word + record.word_count):
            word = encoded.words[w]
            damping = encoded.values[record.value + word.value].damping
            at = position(known, word.hash)
            if at >= 0:
                _add(total, vectors, at, damping)
            else:  # the mean of its subwords' vectors, as in fastText
                count = _list_subwords(encoded.text, record.text + word.text, word.length, runs)
                weight = damping / np.float32(count)
                for i in range(count):
                    _add(total, subword_vectors, runs[i], weight)
        along = squares = 0.0
        for d in range(DIMENSIONS):
            along += total[d] * direction[d]
        for d in range(DIMENSIONS):
            total[d] -= along * direction[d]
            squares += total[d] * total[d]
        scale = EMBEDDING_LENGTH / np.sqrt(squares + 1e-20)
        for d in range(DIMENSIONS):
            record.embedding[d] = np.rint(total[d] * scale)


@leaf
def _list_subwords(text: Array, start: int, length: int, buckets: Array) -> int:
    """Fill in the buckets of `<word>`'s letter runs, and return how many there are."""
    count = 0
    for first in range(-1, length + 2 - MIN_SUBWORD):
        state = FNV_START
        for at in range(first, min(first + MAX_SUBWORD, length + 1)):
            letter = ord("<") if at < 0 else ord(">") if at == length else text[start + at]
            state = fnv(state, letter)
            if at - first + 1 >= MIN_SUBWORD:
                buckets[count] = state % SUBWORD_BUCKETS
                count += 1
    return count


@leaf
def _add(total: Array, vectors: Array, row: int, weight: float) -> None:
    vector = vectors[row]
    for d in range(len(total)):  # a constant length would be unrolled, and not vectorised
        total[d] += weight * vector[d]
