"""Answers that are too large to hold in memory."""

import asyncio
from collections.abc import AsyncIterable

from aiohttp import ClientError, web

from stream_er.errors import StreamErError
from stream_er.web.connections import IDLE_SECONDS


async def send_parts(
    request: web.Request, response: web.StreamResponse, parts: AsyncIterable[bytes]
) -> web.StreamResponse:
    """Once the status is sent, only a broken connection can tell the client of a failure."""
    try:
        await response.prepare(request)
        async for part in parts:
            async with asyncio.timeout(IDLE_SECONDS):
                await response.write(part)
    except (OSError, ClientError, StreamErError):
        if request.transport:
            request.transport.abort()
    return response
