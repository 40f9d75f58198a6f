"""The services' logs: one line for each event, and never a record's values."""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any

from stream_er.printing import printable

# What a call may add with `extra`. Anything else that a library adds is left out.
_FIELDS = ("topic", "partition", "offset", "count", "model")


class LogFormatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        details: dict[str, Any] = {
            name: getattr(record, name) for name in _FIELDS if hasattr(record, name)
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's own message may quote the data that caused it.
            frames = traceback.extract_tb(error.__traceback__)
            details["error"] = type(error).__name__
            details["stack"] = [f"{item.filename}:{item.lineno} {item.name}" for item in frames]
        if not self._as_json:
            words = (f"{name}={value}" for name, value in details.items())
            return printable(" ".join([time, record.levelname, record.getMessage(), *words]))
        head = {"version": 1, "time": time, "level": record.levelname.lower()}
        return json.dumps(head | {"logger": record.name, "message": record.getMessage()} | details)


def start_logging(as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormatter(as_json))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("stream_er_agents").setLevel(logging.INFO)
