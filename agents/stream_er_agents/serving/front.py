"""A worker's HTTP side: the console where the resolver runs, and a relay to it elsewhere."""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress

import aiohttp
from aiokafka.errors import KafkaError
from msgspec.structs import replace
from yarl import URL

from stream_er.web.server import serving
from stream_er_agents.messages.letters import Answer, Question
from stream_er_agents.serving.backend import KafkaBackend
from stream_er_agents.serving.relay import Relay, unavailable
from stream_er_agents.worker import clients
from stream_er_agents.worker.inputs import Inputs
from stream_er_agents.worker.log import Log
from stream_er_agents.worker.mail import Outbox
from stream_er_agents.worker.parts import Parts
from stream_er_agents.worker.resolver import Resolver

logger = logging.getLogger(__name__)

_MAX_QUESTIONS = 256  # in hand at once
_PASSED_HEADERS = ("Content-Type", "Content-Disposition", "Allow")


class Front:
    """A port that is taken does not stop the worker, as several may share a machine."""

    def __init__(self, parts: Parts, to_resolver: Outbox) -> None:
        self._parts, self._web = parts, parts.settings.web
        self._relay = Relay(parts, to_resolver)
        self._console: tuple[aiohttp.ClientSession, URL] | None = None
        self._answering: set[asyncio.Task[None]] = set()
        self.deliver, self.close_relay = self._relay.deliver, self._relay.close

    async def open_relay(self) -> None:
        if self._web.enabled:
            url = await self._relay.open()
            self._web = replace(self._web, port=url.port or 0)  # the console will take its place
            logger.info("The console is at %s", url)

    async def open_console(
        self, stack: AsyncExitStack, inputs: Inputs, log: Log, resolver: Resolver
    ) -> None:
        if not self._web.enabled:
            return
        parts, enter = self._parts, stack.enter_async_context
        prober = await enter(clients.consumer(parts.cluster))
        settings = replace(parts.settings, web=self._web)
        backend = KafkaBackend(settings, parts.sender, prober, inputs, log, resolver)
        await self.close_relay()
        url = await enter(serving(backend, any_port=True))
        headers = {"Authorization": f"Bearer {self._web.token}"} if self._web.token else {}
        self._console = await enter(aiohttp.ClientSession(headers=headers)), URL(url)
        stack.callback(self._stop_answering)
        logger.info("The console is at %s", url)

    def answer(self, question: Question, outbox: Outbox) -> None:
        """Returns at once, as the answer may need replies that follow the question."""
        if len(self._answering) < _MAX_QUESTIONS:
            task = asyncio.create_task(self._answer(question, outbox))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)

    async def _answer(self, question: Question, outbox: Outbox) -> None:
        with suppress(KafkaError):  # its asker gives up in time
            await outbox.post([question.asker], await self._ask_console(question))

    async def _ask_console(self, question: Question) -> Answer:
        if self._console is None:
            return unavailable(question, "the resolver is recovering, or has web.enabled off")
        session, url = self._console
        url = URL.build(
            scheme=url.scheme,
            authority=url.raw_authority,
            path=question.path,
            query_string=question.query,
            encoded=True,
        )
        headers = {"Content-Type": question.content_type}
        try:
            async with session.request(
                question.method, url, headers=headers, data=question.body, allow_redirects=False
            ) as got:
                passed = {
                    name: got.headers[name] for name in _PASSED_HEADERS if name in got.headers
                }
                return Answer(question.number, got.status, passed, await got.read())
        except (aiohttp.ClientError, TimeoutError):
            return unavailable(question, "the resolver is stopping")

    def _stop_answering(self) -> None:
        self._console = None
        for task in self._answering:
            task.cancel()
