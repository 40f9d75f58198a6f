"""What a batch adds to the metrics, once it is committed."""

import time
from collections.abc import Sequence

from stream_er import metrics
from stream_er.engine.events import Event, MatchEvent
from stream_er.engine.log import Entry, Put
from stream_er_agents.messages.frames import Span


class Applied:
    """A batch's input, without what a restart has sent through the log a second time."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._skipped = 0

    def add(self, span: Span, position: int) -> None:
        self._entries += (
            entry for entry in span.entries if entry.origin and entry.origin[1] >= position
        )
        self._skipped += sum(offset >= position for offset in span.skipped)

    def count(self, events: Sequence[Event]) -> None:
        metrics.count_batch(self._entries, events)
        metrics.SKIPPED.inc(self._skipped)
        now = time.time()
        sent = {entry.record.key: entry.at for entry in self._entries if isinstance(entry, Put)}
        # A match between two older records, as in a rematch, has no arrival to be timed from.
        later_halves = {
            max(arrivals)
            for event in events
            if isinstance(event, MatchEvent) and not event.retracted
            if (arrivals := [(sent[key], key) for key in (event.left, event.right) if key in sent])
        }
        for at, _ in later_halves:
            metrics.ALERT_LATENCY.observe(max(0, now - at))
