"""Bounds on a server's connections, so that clients that stall cannot shut others out.

aiohttp waits for ever for a request that is never finished, and each connection holds a file
descriptor. With none left, the server could accept nobody, and the store could open no file.
"""

import asyncio
from collections.abc import Callable
from typing import cast

from aiohttp import web
from aiohttp.typedefs import Handler

REQUEST_SECONDS = 15  # for a new connection's headers, and for any request's body
IDLE_SECONDS = 75  # after an answer; longer than a load balancer keeps a connection for reuse


class Connections:
    """Each either waits for its client, with a deadline, or is being answered."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        # Both are in order of age.
        self._waiting: dict[asyncio.Transport, asyncio.TimerHandle] = {}
        self._answering: dict[asyncio.Transport, None] = {}

    def watch(self, protocols: Callable[[], asyncio.Protocol]) -> Callable[[], asyncio.Protocol]:
        return lambda: _Watched(protocols(), self)

    @web.middleware
    async def track(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """The last middleware, so that a request that is refused earns no time."""
        transport = request.transport
        if request.body_exists:
            self._move(transport, REQUEST_SECONDS)
            try:
                await request.read()
            except (ConnectionError, web.RequestPayloadError):
                raise web.HTTPBadRequest(text="the body cannot be read") from None
        self._move(transport, None)
        try:
            return await handler(request)
        finally:
            self._move(transport, IDLE_SECONDS)

    def add(self, transport: asyncio.Transport) -> None:
        """At the limit, the oldest of the more numerous sort makes room."""
        if len(self._waiting) + len(self._answering) >= self._limit:
            are_stalling = len(self._waiting) >= len(self._answering)
            self._close(next(iter(self._waiting if are_stalling else self._answering)))
        self._wait(transport, REQUEST_SECONDS)

    def remove(self, transport: asyncio.Transport) -> None:
        self._answering.pop(transport, None)
        if timer := self._waiting.pop(transport, None):
            timer.cancel()

    def _move(self, transport: asyncio.Transport | None, seconds: float | None) -> None:
        if transport is None or transport.is_closing():
            return
        self.remove(transport)
        if seconds is None:
            self._answering[transport] = None
        else:
            self._wait(transport, seconds)

    def _wait(self, transport: asyncio.Transport, seconds: float) -> None:
        timer = asyncio.get_running_loop().call_later(seconds, self._close, transport)
        self._waiting[transport] = timer

    def _close(self, transport: asyncio.Transport) -> None:
        self.remove(transport)
        transport.abort()  # `close` would wait for the client to take what is buffered


class _Watched(asyncio.Protocol):
    """Passes everything on to aiohttp, which has no hook for a connection that sends nothing."""

    def __init__(self, inner: asyncio.Protocol, connections: Connections) -> None:
        self._inner, self._connections = inner, connections

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._inner.connection_made(transport)
        self._connections.add(self._transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.remove(self._transport)
        self._inner.connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._inner.data_received(data)

    def eof_received(self) -> bool | None:
        return self._inner.eof_received()

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()
