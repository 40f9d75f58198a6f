"""From records to the arrays that blocking and comparison read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from stream_er.encoding.columns import Columns
from stream_er.encoding.embedder import Embedder
from stream_er.encoding.embedding import Embedding
from stream_er.encoding.layout import Encoded
from stream_er.encoding.siamese import SiameseEmbedding
from stream_er.encoding.statistics import Statistics
from stream_er.encoding.words import split_words
from stream_er.records import Record
from stream_er.values import Schema, infer_schema

MIN_RECORDS = 200  # below this, word statistics mislead more than they help


@dataclass(frozen=True)
class Encoder:
    """What a model knows about one store's data."""

    schema: Schema
    statistics: Statistics
    embedding: Embedding
    columns: Columns
    siamese: SiameseEmbedding | None = None  # takes the place of `embedding`, which is then empty

    @classmethod
    def cold(cls, kinds: Mapping[str, str]) -> Self:
        """The encoder for data that has not been seen yet."""
        return cls(infer_schema([], kinds), Statistics.empty(), Embedding.empty(), Columns.of(()))

    @classmethod
    def adapt(
        cls, shuffled: Sequence[Record], kinds: Mapping[str, str], word_vectors: str | None = None
    ) -> Self:
        return cls.adapt_and_encode(shuffled, kinds, word_vectors)[0]

    @classmethod
    def adapt_and_encode(
        cls,
        shuffled: Sequence[Record],
        kinds: Mapping[str, str],
        word_vectors: str | None = None,
        *,
        embed: bool = True,
    ) -> tuple[Self, Encoded]:
        """Adapting does most of the work of encoding the same records."""
        schema = infer_schema(shuffled, kinds)
        columns = Columns.of(schema.columns.values())
        encoded = split_words(shuffled, schema, columns)
        statistics, embedding = Statistics.empty(), Embedding.empty()
        if len(shuffled) >= MIN_RECORDS:
            statistics = Statistics.count(encoded)
            if embed:
                embedding = Embedding.train(encoded, Path(word_vectors) if word_vectors else None)
        encoder = cls(schema, statistics, embedding, columns)
        return encoder, encoder.complete(encoded)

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
        return split_words(records, self.schema, self.columns)

    def complete(self, encoded: Encoded) -> Encoded:
        """The second half, which is all kernels."""
        self.statistics.weigh(encoded)
        self.columns.weigh(encoded)
        self.embedder.embed(encoded)
        return encoded
