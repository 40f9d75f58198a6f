"""Streaming record deduplication. Start with `Deduplicator`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stream_er.errors import StreamErError

if TYPE_CHECKING:
    from stream_er.library import Deduplicator
    from stream_er.records import Record, RecordKey, Rules
    from stream_er.settings import load_settings

__all__ = ["Deduplicator", "Record", "RecordKey", "Rules", "StreamErError", "load_settings"]
_MODULES = {
    "Deduplicator": "library",
    "Record": "records",
    "RecordKey": "records",
    "Rules": "records",
    "load_settings": "settings",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `stream-er --help` does not wait for numba.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"stream_er.{_MODULES[name]}"), name)
