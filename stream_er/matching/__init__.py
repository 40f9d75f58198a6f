"""From encoded records to scored pairs: blocking, comparison, and the model that scores."""

from stream_er.matching.model import Model
from stream_er.matching.provenance import Provenance

__all__ = ["Model", "Provenance"]
