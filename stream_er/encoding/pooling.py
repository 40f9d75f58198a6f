"""The transfer paper's feature space (its Algorithm 1): one embedding for several data sets.

Its pair vectors mean the same only for records that were embedded together.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from stream_er.encoding.embedding import EMBEDDING_LENGTH, Embedding
from stream_er.encoding.layout import EncodedRows
from stream_er.encoding.words import split_words
from stream_er.kernels import Array
from stream_er.records import Record
from stream_er.values import infer_schema


def embed_together(
    record_sets: Sequence[Sequence[Record]], pretrained: Path | None = None, seed: int = 0
) -> list[Array]:
    """For each set, a unit vector for each record, from word vectors trained on all the sets."""
    if not record_sets:
        return []
    random, rows, turns = np.random.default_rng(seed), EncodedRows(), []
    for records in record_sets:
        order = random.permutation(len(records))
        rows.stage(split_words(records, infer_schema([records[row] for row in order], {})))
        rows.keep_staged()
        turns.append(np.argsort(order))
    pooled = rows.arrays._replace(records=rows.arrays.records[: len(rows)])
    # Training reads only the first records, so the sets take turns: a large one cannot fill it.
    mixed = pooled.records[np.argsort(np.concatenate(turns), kind="stable")]
    Embedding.train(pooled._replace(records=mixed), pretrained).embed(pooled)
    embeddings = pooled.records["embedding"].astype(np.float32) / EMBEDDING_LENGTH
    return np.split(embeddings, np.cumsum([len(records) for records in record_sets])[:-1])


def pair_vectors(
    left: Array, right: Array, operation: Literal["difference", "hadamard"] = "difference"
) -> Array:
    """The similarity vector of each row of `left` with the same row of `right`."""
    if operation == "difference":
        return np.abs(left - right)
    if operation == "hadamard":
        return left * right
    raise ValueError(f"unknown operation {operation!r}: use 'difference' or 'hadamard'")
