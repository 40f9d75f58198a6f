"""The entries that no input sends: rules, rematch steps and expiry."""

import time

from stream_er.engine import Engine
from stream_er.engine.log import Entry, Expire, Rematch, Switch
from stream_er.settings import Settings
from stream_er_agents.worker.log import Log

_EXPIRY_SECONDS = 60


class Upkeep:
    def __init__(self, engine: Engine, log: Log, settings: Settings) -> None:
        self._engine = engine
        self._log = log
        self._settings = settings
        self._awaited = 0  # the log's offset after the last of these entries
        self._next_expiry = 0.0

    async def log_rules(self) -> None:
        """Even if the store has these rules: the log may hold an earlier run's other rules."""
        self._awaited = await self._log.append_controls([Switch(rules=self._settings.rules)])

    async def log_due_entries(self, applied: int) -> None:
        """One step is in the log at a time, so new records take turns with a rematch."""
        if applied < self._awaited:
            return
        entries: list[Entry] = [*self._due_expiry()]
        if self._engine.rematching:
            entries.append(Rematch(self._settings.kafka.rematch_step))
        if entries:
            self._awaited = await self._log.append_controls(entries)

    def _due_expiry(self) -> list[Expire]:
        days, now = self._settings.store.retention_days, time.time()
        if days is None or now < self._next_expiry:
            return []
        retention = days * 86400
        self._next_expiry = now + min(_EXPIRY_SECONDS, retention / 10)
        oldest = self._engine.oldest_change
        return [Expire(now - retention)] if oldest is not None and oldest < now - retention else []
