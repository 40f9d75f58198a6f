"""Streaming record deduplication. Start with `dedupe` for a data frame, or `Deduplicator`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stream_er.errors import StreamErError

if TYPE_CHECKING:
    from stream_er.dataframes import dedupe, link
    from stream_er.library import Deduplicator
    from stream_er.records import Record, RecordKey, Rules
    from stream_er.settings import load_settings

__all__ = [
    "Deduplicator",
    "Record",
    "RecordKey",
    "Rules",
    "StreamErError",
    "dedupe",
    "link",
    "load_settings",
]
_MODULES = {
    "Deduplicator": "library",
    "Record": "records",
    "RecordKey": "records",
    "Rules": "records",
    "dedupe": "dataframes",
    "link": "dataframes",
    "load_settings": "settings",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `stream-er --help` does not wait for numba.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"stream_er.{_MODULES[name]}"), name)
