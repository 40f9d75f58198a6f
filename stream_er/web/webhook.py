"""Posts alerts to a URL, in order. The stream never waits for it."""

import asyncio
import hmac
import logging
import time

import aiohttp
import msgspec
from prometheus_client import Counter

from stream_er.settings.sections import WebSettings
from stream_er.web.activity import Activity

logger = logging.getLogger(__name__)

SIGNATURE_HEADER = "Stream-ER-Signature"
FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_BATCH = 500

_ALERTS = Counter("stream_er_webhook_alerts", "Alerts for the webhook", ["outcome"])


def signature(secret: str, body: bytes, at: int) -> str:
    """The time is signed too, so that a receiver can refuse a replayed request."""
    digest = hmac.digest(secret.encode(), b"%d.%s" % (at, body), "sha256")
    return f"t={at},v1={digest.hex()}"


class Webhook:
    def __init__(self, settings: WebSettings, activity: Activity) -> None:
        self._settings, self._activity = settings, activity
        self._position = activity.end

    async def run(self) -> None:
        async with aiohttp.ClientSession(timeout=_TIMEOUT) as session:
            while True:
                missed, alerts = await self._activity.alerts_from(self._position, _BATCH)
                self._position += missed + len(alerts)
                if missed:
                    _drop(missed, "the receiver is too far behind")
                if failure := await self._deliver(session, msgspec.json.encode({"alerts": alerts})):
                    _drop(len(alerts), failure)
                else:
                    _ALERTS.labels("delivered").inc(len(alerts))

    async def _deliver(self, session: aiohttp.ClientSession, body: bytes) -> str | None:
        """Why the last attempt failed, if all did."""
        pause = FIRST_PAUSE_SECONDS
        for _ in range(self._settings.webhook_attempts - 1):
            if not await self._post(session, body):
                return None
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        return await self._post(session, body)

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
