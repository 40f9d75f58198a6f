"""A worker's HTTP server: the console where the resolver runs, and a relay to it elsewhere."""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress

import aiohttp
from aiokafka.errors import KafkaError
from msgspec.structs import replace
from yarl import URL

from stream_er.web.server import serving
from stream_er_agents.agents.resolve import LogResolver
from stream_er_agents.context import WorkerContext
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.inputs import Inputs
from stream_er_agents.kafka.log import Log
from stream_er_agents.kafka.rpc import Outbox
from stream_er_agents.messages.rpc import RelayedRequest, RelayedResponse
from stream_er_agents.web.backend import KafkaBackend
from stream_er_agents.web.relay import Relay, unavailable

logger = logging.getLogger(__name__)


_MAX_RELAYED = 256  # in hand at once
_PASSED_HEADERS = ("Content-Type", "Content-Disposition", "Allow")


class WebServer:
    """A port that is taken does not stop the worker, as several may share a machine."""

    def __init__(self, context: WorkerContext, to_resolver: Outbox) -> None:
        self._context, self._web = context, context.settings.web
        self._relay = Relay(context, to_resolver)
        self._console: tuple[aiohttp.ClientSession, URL] | None = None
        self._answering: set[asyncio.Task[None]] = set()
        self.deliver, self.close_relay = self._relay.deliver, self._relay.close

    async def open_relay(self) -> None:
        if self._web.enabled:
            url = await self._relay.open()
            self._web = replace(self._web, port=url.port or 0)  # the console will take its place
            logger.info("The console is at %s", url)

    async def open_console(
        self, stack: AsyncExitStack, inputs: Inputs, log: Log, resolver: LogResolver
    ) -> None:
        if not self._web.enabled:
            return
        context, enter = self._context, stack.enter_async_context
        prober = await enter(clients.consumer(context.cluster))
        settings = replace(context.settings, web=self._web)
        backend = KafkaBackend(settings, context.sender, prober, inputs, log, resolver)
        await self.close_relay()
        url = await enter(serving(backend, any_port=True))
        headers = {"Authorization": f"Bearer {self._web.token}"} if self._web.token else {}
        self._console = await enter(aiohttp.ClientSession(headers=headers)), URL(url)
        stack.callback(self._stop_answering)
        logger.info("The console is at %s", url)

    def answer(self, relayed: RelayedRequest, outbox: Outbox) -> None:
        """Returns at once, as the answer may need replies that follow the request."""
        if len(self._answering) < _MAX_RELAYED:
            task = asyncio.create_task(self._answer(relayed, outbox))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)

    async def _answer(self, relayed: RelayedRequest, outbox: Outbox) -> None:
        with suppress(KafkaError):  # its asker gives up in time
            await outbox.post([relayed.asker], await self._ask_console(relayed))

    async def _ask_console(self, relayed: RelayedRequest) -> RelayedResponse:
        if self._console is None:
            return unavailable(relayed, "the resolver is recovering, or has web.enabled off")
        session, url = self._console
        url = URL.build(
            scheme=url.scheme,
            authority=url.raw_authority,
            path=relayed.path,
            query_string=relayed.query,
            encoded=True,
        )
        headers = {"Content-Type": relayed.content_type}
        try:
            async with session.request(
                relayed.method, url, headers=headers, data=relayed.body, allow_redirects=False
            ) as got:
                passed = {
                    name: got.headers[name] for name in _PASSED_HEADERS if name in got.headers
                }
                return RelayedResponse(relayed.number, got.status, passed, await got.read())
        except (aiohttp.ClientError, TimeoutError):
            return unavailable(relayed, "the resolver is stopping")

    def _stop_answering(self) -> None:
        self._console = None
        for task in self._answering:
            task.cancel()
