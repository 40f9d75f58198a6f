"""The live feed of duplicate alerts, as server-sent events."""

import asyncio
from contextlib import suppress

import msgspec
from aiohttp import web

from stream_er.errors import InputError
from stream_er.web.activity import Activity

_QUIET_SECONDS = 15  # a comment then keeps proxies from closing the connection
_BATCH = 1000


async def follow(activity: Activity, request: web.Request) -> web.StreamResponse:
    position = activity.end
    if last_seen := request.headers.get("Last-Event-ID"):
        if not (last_seen.isascii() and last_seen.isdigit() and len(last_seen) < 20):
            raise InputError("Last-Event-ID is not an event's id")
        position = activity.position_after(int(last_seen))
    response = web.StreamResponse(
        headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
    )
    with suppress(ConnectionError):
        await response.prepare(request)
        await response.write(b": following\n\n")
        while True:
            try:
                async with asyncio.timeout(_QUIET_SECONDS):
                    missed, alerts = await activity.alerts_from(position, _BATCH)
            except TimeoutError:
                await response.write(b": quiet\n\n")
                continue
            position += missed + len(alerts)
            gap = b'event: gap\ndata: {"missed":%d}\n\n' % missed if missed else b""
            lines = (b"id: %d\ndata: %s\n\n" % (a.event_id, msgspec.json.encode(a)) for a in alerts)
            await response.write(gap + b"".join(lines))
    return response
