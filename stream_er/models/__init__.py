"""Models, and the bundles in which they travel."""

from stream_er.models.model import Model, Provenance

__all__ = ["Model", "Provenance"]
