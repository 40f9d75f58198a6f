"""Encoded records as sentences, to train word vectors on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_er.encoding.layout import Encoded
from stream_er.encoding.statistics import MIN_COUNT
from stream_er.kernels import Array, kernel

RARE = -1
_MAX_WORDS = 500_000  # read from the first records
_MAX_VOCABULARY = 30_000  # 2 MB of a bundle
_CONTEXT = 5  # words on each side


@dataclass(frozen=True)
class Corpus:
    """Its vocabulary holds only words that `MIN_COUNT` records share, as a bundle must."""

    hashes: Array  # the vocabulary, sorted
    spellings: list[str]
    frequencies: Array  # each word's share of all the words read
    tokens: Array  # every word read, as its place in the vocabulary or RARE
    starts: Array  # of each record in `tokens`, and lastly the end

    @classmethod
    def of(cls, encoded: Encoded) -> Self:
        starts = np.append(0, np.cumsum(encoded.records["word_count"], dtype=np.int64))
        starts = starts[: np.searchsorted(starts, _MAX_WORDS) + 1]
        rows = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        words = encoded.words[encoded.records["word"][rows] + np.arange(len(rows)) - starts[rows]]
        hashes, first, distinct, counts = np.unique(
            words["hash"], return_index=True, return_inverse=True, return_counts=True
        )
        holders = np.bincount(distinct[~words["repeated"]], minlength=len(hashes))
        commonest = np.argsort(-holders, kind="stable")[:_MAX_VOCABULARY]
        kept = np.sort(commonest[holders[commonest] >= MIN_COUNT])
        places = np.full(len(hashes), RARE)
        places[kept] = np.arange(len(kept))
        examples = first[kept]
        letters = encoded.records["text"][rows[examples]] + words["text"][examples]
        spellings = [
            encoded.text[start : start + length].tobytes().decode()
            for start, length in zip(letters, words["length"][examples].tolist(), strict=True)
        ]
        frequencies = counts[kept] / max(len(words), 1)
        return cls(hashes[kept], spellings, frequencies, places[distinct], starts)

    def sentences(self, word_count: int) -> list[list[str]]:
        """The first records, up to about that many words, without their rare words."""
        starts = self.starts[: np.searchsorted(self.starts, word_count) + 1].tolist()
        tokens = self.tokens[: starts[-1]].tolist()
        return [
            [self.spellings[token] for token in tokens[start:end] if token != RARE]
            for start, end in zip(starts, starts[1:], strict=False)
        ]

    def from_contexts(self, vectors: Array, known: Array) -> tuple[Array, Array]:
        """The unknown words that have known neighbours, and their vectors (Equation 3)."""
        totals, contexts = _sum_contexts(self.tokens, self.starts, vectors, known)
        found = np.flatnonzero(contexts)
        return found, totals[found] / contexts[found, None]


@kernel
def _sum_contexts(
    tokens: Array, starts: Array, vectors: Array, known: Array
) -> tuple[Array, Array]:
    totals, contexts = np.zeros(vectors.shape), np.zeros(len(vectors))
    neighbours = np.zeros(2 * _CONTEXT, np.int64)
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            word = tokens[at]
            if word == RARE or known[word]:
                continue
            count = 0
            first, end = max(at - _CONTEXT, starts[row]), min(at + _CONTEXT + 1, starts[row + 1])
            for near in range(first, end):
                if tokens[near] != RARE and known[tokens[near]]:
                    neighbours[count] = tokens[near]
                    count += 1
            for i in range(count):
                for d in range(vectors.shape[1]):
                    totals[word, d] += vectors[neighbours[i], d] / count
            contexts[word] += count > 0
    return totals, contexts
