"""Posts alerts to a URL, in order. The stream never waits for it."""

import asyncio
import hmac
import logging
import time
from itertools import takewhile

import aiohttp
from prometheus_client import Counter

from stream_er.web.alert_queue import QueuedAlert
from stream_er.web.backend import Backend

logger = logging.getLogger(__name__)

SIGNATURE_HEADER = "Stream-ER-Signature"
FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_BATCH = 500

_ALERTS = Counter("stream_er_webhook_alerts", "Alerts for the webhook", ["outcome"])
_FAILURES = Counter("stream_er_webhook_failures", "Requests to the webhook that failed")


def signature(secret: str, body: bytes, at: int) -> str:
    """The time is signed too, so that a receiver can refuse a replayed request."""
    digest = hmac.digest(secret.encode(), b"%d.%s" % (at, body), "sha256")
    return f"t={at},v1={digest.hex()}"


class Webhook:
    """An alert leaves the queue only after its request is answered, so it may be sent twice."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._settings = backend, backend.settings.web
        self._kept_seconds = backend.settings.kafka.retention_days * 86_400

    async def run(self) -> None:
        backend, last_id = self._backend, 0
        async with aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True) as session:
            while True:
                if not (alerts := backend.alert_queue.after(last_id, _BATCH)):
                    await backend.activity.alerts_from(backend.activity.end, 0)
                    continue
                # They name records, so they are kept no longer than on the matches topic.
                if expired := list(takewhile(self._has_expired, alerts)):
                    _drop(len(alerts := expired), "they are older than kafka.retention_days")
                elif not await self._deliver(session, alerts):
                    continue
                last_id = alerts[-1].event_id
                await backend.forget_alerts([alert.event_id for alert in alerts])

    def _has_expired(self, alert: QueuedAlert) -> bool:
        return time.time() - alert.at > self._kept_seconds

    async def _deliver(self, session: aiohttp.ClientSession, alerts: list[QueuedAlert]) -> bool:
        """Whether they are done with. If not, the oldest has expired meanwhile."""
        body = b'{"alerts":[%s]}' % b",".join(alert.json for alert in alerts)
        pause, attempts = FIRST_PAUSE_SECONDS, 0
        while failure := await self._post(session, body):
            attempts += 1
            _FAILURES.inc()
            if attempts == self._settings.webhook_attempts:
                _drop(len(alerts), failure)
                return True
            if attempts == 1:
                logger.warning("The webhook failed, and is tried again: %s", failure)
            await asyncio.sleep(pause)
            if self._has_expired(alerts[0]):
                return False
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        _ALERTS.labels("delivered").inc(len(alerts))
        return True

    async def _post(self, session: aiohttp.ClientSession, body: bytes) -> str | None:
        url, secret = self._settings.webhook_url or "", self._settings.webhook_secret or ""
        headers = {
            "Content-Type": "application/json",
            SIGNATURE_HEADER: signature(secret, body, int(time.time())),
        }
        try:
            async with session.post(url, data=body, headers=headers, allow_redirects=False) as got:
                return None if 200 <= got.status < 300 else f"status {got.status}"
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            return type(error).__name__  # its message may quote the URL, which may hold a secret


def _drop(count: int, reason: str) -> None:
    _ALERTS.labels("dropped").inc(count)
    logger.warning("The webhook dropped %d alerts: %s", count, reason)
