"""Recent alerts, in memory only. They name records by key, and hold none of their values."""

import asyncio
from bisect import bisect_right
from collections import deque
from itertools import islice

from stream_er.engine.events import Event, MatchEvent

_KEPT_ALERTS = 50_000


class Activity:
    """Readers of alerts keep their own position, so a slow one holds up nothing."""

    def __init__(self) -> None:
        self.end = 0  # the position after the newest alert
        self._alerts: deque[MatchEvent] = deque(maxlen=_KEPT_ALERTS)
        self._arrival = asyncio.Event()

    def add(self, events: list[Event]) -> None:
        """Call this on the event loop, once the events are committed."""
        if alerts := [event for event in events if type(event) is MatchEvent]:
            self._alerts.extend(alerts)
            self.end += len(alerts)
            self._arrival.set()
            self._arrival.clear()

    def position_after(self, event_id: int) -> int:
        return self._start + bisect_right(self._alerts, event_id, key=lambda alert: alert.event_id)

    async def alerts_from(self, position: int, limit: int) -> tuple[int, list[MatchEvent]]:
        """Wait for alerts. Gives how many were dropped unread, and those that follow them."""
        while position >= self.end:
            await self._arrival.wait()
        first = max(0, position - self._start)
        return max(0, self._start - position), list(islice(self._alerts, first, first + limit))

    @property
    def _start(self) -> int:
        return self.end - len(self._alerts)
