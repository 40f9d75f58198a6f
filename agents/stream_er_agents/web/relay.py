"""The server of a worker that has no resolver. It checks each request, and passes it on.

Requests go straight to the resolver's worker, with the token. Through Kafka they would stay on
the brokers' disks, and whoever could write to the topic would need no token.
"""

import asyncio
from contextlib import AsyncExitStack, suppress

import aiohttp
import msgspec
from aiohttp import web
from yarl import URL

from stream_er.engine.events import MatchEvent
from stream_er.errors import UnavailableError
from stream_er.storage.owner import announcing
from stream_er.web import guards
from stream_er.web.activity import Activity
from stream_er.web.api import alerts
from stream_er.web.api.operations import Health
from stream_er.web.server import guarded_app, listening
from stream_er.web.streaming import send_parts
from stream_er_agents.context import WorkerContext
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.status import last_checkpoint
from stream_er_agents.messages.checkpoint import ConsoleAddress
from stream_er_agents.web.addresses import is_trusted, naming, only_for

# For an answer, longer than the resolver takes to say that it is unavailable.
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=5, sock_read=30)
_PASSED_HEADERS = ("Content-Type", "Content-Disposition", "Allow")
_IDLE_MS = 1000
_decode_alert = msgspec.json.Decoder(MatchEvent).decode


class Relay:
    """Serves `/health` and the alerts itself, and sends any other request to the resolver."""

    def __init__(self, context: WorkerContext) -> None:
        self._context, self._settings = context, context.settings.web
        self._address: ConsoleAddress | None = None
        self._looking_up = asyncio.Lock()
        self._activity = Activity()
        self._following: asyncio.Task[None] | None = None
        self._stack = AsyncExitStack()

    async def open(self) -> URL:
        settings, enter = self._settings, self._stack.enter_async_context
        headers = {"Authorization": f"Bearer {settings.token}"} if settings.token else {}
        self._session = await enter(aiohttp.ClientSession(headers=headers, timeout=_TIMEOUT))
        app = guarded_app(settings, only_for(None))
        app.router.add_get("/health", _health)
        app.router.add_get("/api/alerts", self._alerts)
        app.router.add_route("*", "/{path:.*}", self._pass_on)
        url = await enter(listening(app, settings, any_port=True))
        self._stack.enter_context(announcing(self._context.replica.store.directory, url))
        return URL(url)

    async def close(self) -> None:
        await self._stack.aclose()
        if self._following is not None:
            self._following.cancel()

    async def _pass_on(self, request: web.Request) -> web.StreamResponse:
        try:
            answer = await self._ask_resolver(request)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UnavailableError(
                f"the resolver's worker does not answer ({type(error).__name__}). "
                "Workers must reach each other at web.advertised_host and web.port"
            ) from None
        async with answer:
            headers = {n: answer.headers[n] for n in _PASSED_HEADERS if n in answer.headers}
            response = web.StreamResponse(status=answer.status, headers=headers)
            return await send_parts(request, response, answer.content.iter_any())

    async def _ask_resolver(self, request: web.Request) -> aiohttp.ClientResponse:
        with suppress(aiohttp.ClientConnectorError):  # then nothing was sent
            return await self._send(request)
        return await self._send(request)

    async def _send(self, request: web.Request) -> aiohttp.ClientResponse:
        """After any failure the address is looked up again, as a restart may have changed it."""
        address = await self._resolvers_address()
        try:
            answer = await self._session.request(
                request.method,
                URL(address.url + request.rel_url.raw_path_qs, encoded=True),
                headers={"Content-Type": request.content_type, **naming(address.worker)},
                data=await request.read(),
                allow_redirects=False,
            )
        except (aiohttp.ClientError, TimeoutError):
            self._address = None
            raise
        if answer.status == web.HTTPServiceUnavailable.status_code:
            self._address = None
        return answer

    async def _resolvers_address(self) -> ConsoleAddress:
        context = self._context
        async with self._looking_up:
            if self._address is None or self._address.worker != context.group.assignment.resolver:
                address = (await asyncio.to_thread(last_checkpoint, context.cluster)).console
                if address is None or address.worker != context.group.assignment.resolver:
                    raise UnavailableError("the resolver is recovering, or has web.enabled off")
                if not await asyncio.to_thread(is_trusted, address, self._settings):
                    raise UnavailableError("the resolver's worker has another web.token")
                self._address = address
            return self._address

    async def _alerts(self, request: web.Request) -> web.StreamResponse:
        """From the matches topic, which is read only once somebody listens."""
        if self._following is None or self._following.done():
            self._following = asyncio.create_task(self._follow_matches())
        return await alerts.follow(self._activity, request)

    async def _follow_matches(self) -> None:
        cluster = self._context.cluster
        async with clients.from_now(cluster, cluster.topics.matches) as consumer:
            while True:
                for messages in (await consumer.getmany(timeout_ms=_IDLE_MS)).values():
                    self._activity.add([_decode_alert(message.value) for message in messages])


async def _health(request: web.Request) -> web.Response:
    return guards.as_json(Health())
