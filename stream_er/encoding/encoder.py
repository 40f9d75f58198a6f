"""From records to the arrays that blocking and comparison read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from stream_er.encoding.embedder import Embedder
from stream_er.encoding.embedding import Embedding
from stream_er.encoding.layout import Encoded
from stream_er.encoding.siamese import SiameseEmbedding
from stream_er.encoding.statistics import Statistics
from stream_er.encoding.words import split_words
from stream_er.kernels import Array
from stream_er.records import Record
from stream_er.values import Schema, infer_schema

OWN_FIELDS = 16  # how many fields get features of their own


@dataclass(frozen=True)
class Encoder:
    """What a model knows about one store's data."""

    schema: Schema
    statistics: Statistics
    embedding: Embedding
    own_fields: Array  # the hashes of the fields that tell records apart best
    siamese: SiameseEmbedding | None = None  # takes the place of `embedding`, which is then empty

    @classmethod
    def cold(cls, kinds: Mapping[str, str]) -> Self:
        """The encoder for data that has not been seen yet."""
        none = np.zeros(0, np.uint32)
        return cls(infer_schema([], kinds), Statistics.empty(), Embedding.empty(), none)

    @classmethod
    def adapt(
        cls, shuffled: Sequence[Record], kinds: Mapping[str, str], word_vectors: str | None = None
    ) -> Self:
        return cls.adapt_and_encode(shuffled, kinds, word_vectors)[0]

    @classmethod
    def adapt_and_encode(
        cls, shuffled: Sequence[Record], kinds: Mapping[str, str], word_vectors: str | None
    ) -> tuple[Self, Encoded]:
        """Adapting does most of the work of encoding the same records."""
        schema = infer_schema(shuffled, kinds)
        encoded = split_words(shuffled, schema)
        statistics = Statistics.count(encoded)
        statistics.weigh(encoded)
        fields, of_value = np.unique(encoded.values["field"], return_inverse=True)
        worth = np.bincount(of_value, encoded.values["rarity"] + 0.2)
        best = fields[np.argsort(-worth, kind="stable")[:OWN_FIELDS]]
        embedding = Embedding.train(encoded, Path(word_vectors) if word_vectors else None)
        embedding.embed(encoded)
        return cls(schema, statistics, embedding, best), encoded

    @property
    def is_cold(self) -> bool:
        return self.statistics.record_count == 0

    @property
    def embedder(self) -> Embedder:
        return self.siamese or self.embedding

    def encode(self, records: Sequence[Record]) -> Encoded:
        return self.complete(self.split(records))

    def split(self, records: Sequence[Record]) -> Encoded:
        """The first half of encoding, which is mostly Python."""
        return split_words(records, self.schema)

    def complete(self, encoded: Encoded) -> Encoded:
        """The second half, which is all kernels."""
        self.statistics.weigh(encoded)
        self.embedder.embed(encoded)
        return encoded
