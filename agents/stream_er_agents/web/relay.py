"""The server of a worker that has no resolver. It checks each request, and passes it on."""

import asyncio
import uuid
from contextlib import AsyncExitStack, suppress

import msgspec
from aiohttp import web
from aiokafka.errors import KafkaError
from yarl import URL

from stream_er.engine.events import MatchEvent
from stream_er.web import guards
from stream_er.web.activity import Activity
from stream_er.web.api import alerts
from stream_er.web.api.operations import Health
from stream_er.web.server import guarded_app, listening
from stream_er_agents.context import WorkerContext
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.rpc import Outbox
from stream_er_agents.messages.rpc import RelayedRequest, RelayedResponse

_ANSWER_SECONDS = 30  # longer than the resolver takes to say that it is unavailable
_IDLE_MS = 1000
_decode_alert = msgspec.json.Decoder(MatchEvent).decode


def unavailable(relayed: RelayedRequest, reason: str) -> RelayedResponse:
    body = msgspec.json.encode(guards.Problem(reason))
    return RelayedResponse(relayed.number, 503, {"Content-Type": "application/json"}, body)


class Relay:
    """Serves `/health` and the alerts itself, and sends any other request to the resolver."""

    def __init__(self, context: WorkerContext, to_resolver: Outbox) -> None:
        self._context, self._outbox = context, to_resolver
        self._waiting: dict[str, asyncio.Future[RelayedResponse]] = {}
        self._activity = Activity()
        self._following: asyncio.Task[None] | None = None
        self._stack = AsyncExitStack()

    async def open(self) -> URL:
        settings = self._context.settings.web
        app = guarded_app(settings)
        app.router.add_get("/health", _health)
        app.router.add_get("/api/alerts", self._alerts)
        app.router.add_route("*", "/{path:.*}", self._pass_on)
        return URL(await self._stack.enter_async_context(listening(app, settings, any_port=True)))

    async def close(self) -> None:
        await self._stack.aclose()
        if self._following is not None:
            self._following.cancel()

    def deliver(self, answer: RelayedResponse) -> None:
        if (waiting := self._waiting.get(answer.number)) and not waiting.done():
            waiting.set_result(answer)

    async def _pass_on(self, request: web.Request) -> web.Response:
        """Without its token, which so stays out of Kafka."""
        url, number = request.rel_url, uuid.uuid4().hex
        asked = request.method, url.raw_path, url.raw_query_string, request.content_type
        relayed = RelayedRequest(self._context.name, number, *asked, await request.read())
        answer = unavailable(relayed, "the resolver's worker does not answer")
        waiting = self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            with suppress(TimeoutError, KafkaError):
                async with asyncio.timeout(_ANSWER_SECONDS):
                    # To one worker by name, or a stale resolver would repeat a write.
                    posting = self._outbox.post([self._context.group.assignment.resolver], relayed)
                    await asyncio.shield(posting)
                    answer = await waiting
        finally:
            del self._waiting[number]
        return web.Response(status=answer.status, headers=answer.headers, body=answer.body)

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
