"""What every way of embedding records offers."""

from typing import Protocol

from stream_er.encoding.layout import Encoded


class Embedder(Protocol):
    """A frozen dataclass of plain arrays, so that it travels in a bundle."""

    def embed(self, encoded: Encoded) -> None:
        """Fill in each record's embedding, and change nothing else.

        An embedding depends only on its own record. Its length is `EMBEDDING_LENGTH`, or zero if
        there is nothing to go on.
        """
