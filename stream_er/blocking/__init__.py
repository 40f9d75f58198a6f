"""Finding candidates through LSH tables."""

from stream_er.blocking.blocker import Blocker
from stream_er.blocking.minhash import Bands

__all__ = ["Bands", "Blocker"]
