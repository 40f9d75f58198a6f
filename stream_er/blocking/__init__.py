"""Finding candidates through LSH tables."""

from stream_er.blocking.bands import Bands
from stream_er.blocking.blocker import Blocker

__all__ = ["Bands", "Blocker"]
