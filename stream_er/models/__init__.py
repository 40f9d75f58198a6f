"""Models, and the bundles in which they travel."""

from stream_er.models.model import Model
from stream_er.models.provenance import Provenance

__all__ = ["Model", "Provenance"]
