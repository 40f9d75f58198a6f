"""Records as words, rarities and embeddings."""

from stream_er.encoding.encoder import Encoder
from stream_er.encoding.layout import Encoded, EncodedRows

__all__ = ["Encoded", "EncodedRows", "Encoder"]
