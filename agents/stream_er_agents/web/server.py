"""A worker's HTTP server: the console where the resolver runs, and a relay to it elsewhere."""

import logging
from contextlib import AsyncExitStack

from msgspec.structs import replace
from yarl import URL

from stream_er.settings import Settings
from stream_er.storage.owner import announcing
from stream_er.web.server import serving
from stream_er_agents.agents.resolve import LogResolver
from stream_er_agents.context import WorkerContext
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.inputs import Inputs
from stream_er_agents.kafka.log import Log
from stream_er_agents.web.addresses import advertise, only_for
from stream_er_agents.web.backend import KafkaBackend
from stream_er_agents.web.relay import Relay

logger = logging.getLogger(__name__)


class WebServer:
    """A port that is taken does not stop the worker, as several may share a machine."""

    def __init__(self, context: WorkerContext) -> None:
        self._context, self._web = context, context.settings.web
        self._relay = Relay(context)
        self.close_relay = self._relay.close

    async def open_relay(self) -> None:
        if self._web.enabled:
            url = await self._relay.open()
            self._web = replace(self._web, port=url.port or 0)  # the console will take its place
            logger.info("The console is at %s", url)

    async def open_console(
        self,
        stack: AsyncExitStack,
        settings: Settings,
        inputs: Inputs,
        log: Log,
        resolver: LogResolver,
    ) -> None:
        if not self._web.enabled:
            return
        context, enter = self._context, stack.enter_async_context
        prober = await enter(clients.consumer(context.cluster))
        settings = replace(settings, web=self._web)
        backend = KafkaBackend(settings, context.sender, prober, inputs, log, resolver)
        await self.close_relay()
        url = await enter(serving(backend, only_for(context.name), any_port=True))
        stack.enter_context(announcing(context.replica.store.directory, url))
        await resolver.announce(advertise(context.name, URL(url), self._web))
        logger.info("The console is at %s", url)
