"""Finding candidates through LSH tables."""

from stream_er.matching.blocking.bands import Bands
from stream_er.matching.blocking.blocker import Blocker

__all__ = ["Bands", "Blocker"]
