"""The Faust app, set so that an agent's error stops the worker and no batch is passed over.

Faust runs the agents, their channels and the timers. Its own Kafka clients stay off, and aiokafka
reads and commits. Faust's consumer commits past a message whose agent failed, its producer cannot
write outputs, state and positions in one transaction, and it costs about 100 µs a message.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import aclosing
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import faust
import mode
from faust.app import BootStrategy

from stream_er.settings.kafka import KafkaSettings
from stream_er_agents.concurrency import CLOSE_SECONDS, until_first_ends
from stream_er_agents.errors import SupersededError

_Batch = TypeVar("_Batch")
_Arguments = ParamSpec("_Arguments")

# It warns of any run that outlasts its timer's interval, which a purge or a recovery may well do.
logging.getLogger("mode.timers").setLevel(logging.ERROR)


class Channel(Generic[_Batch]):
    """An agent's input: a Faust channel that carries one type of batch, in order."""

    def __init__(self, channel: faust.ChannelT) -> None:
        self._channel = channel
        self._handled = asyncio.Event()

    async def send(self, batch: _Batch) -> None:
        await self._channel.send(value=batch)

    async def feed(self, batches: AsyncGenerator[_Batch, None]) -> None:
        """Read each batch only when the agent has finished the last, so that none piles up."""
        async with aclosing(batches):
            async for batch in batches:
                self._handled.clear()
                await self.send(batch)
                await self._handled.wait()

    async def receive(self, stream: faust.StreamT[_Batch]) -> AsyncIterator[_Batch]:
        async for batch in stream:
            yield batch
            self._handled.set()


class _WithoutKafka(BootStrategy):
    enable_kafka = False
    enable_sensors = False


class _FaustApp(faust.App):
    BootStrategy = _WithoutKafka
    logger = logging.getLogger("faust.app")  # not ours, which is shown at a finer level


class AgentApp:
    """Agents and timers that start and stop together. A worker has one app for each role."""

    def __init__(self, settings: KafkaSettings, directory: Path) -> None:
        loop = asyncio.get_running_loop()
        self._app = _FaustApp(
            settings.prefix,
            broker=[f"kafka://{address.strip()}" for address in settings.brokers.split(",")],
            datadir=directory / "faust",
            web_enabled=False,
            agent_supervisor=mode.CrashingSupervisor,
            loop=loop,
        )
        self._failure: asyncio.Future[Exception] = loop.create_future()

    def agent(
        self,
        body: Callable[Concatenate[AsyncIterator[_Batch], _Arguments], Awaitable[None]],
        *arguments: _Arguments.args,
        **options: _Arguments.kwargs,
    ) -> Channel[_Batch]:
        """Add an agent, which is called with its batches and `arguments`. Gives its input."""
        faust_channel = self._app.channel()
        channel: Channel[_Batch] = Channel(faust_channel)

        @self._app.agent(faust_channel, name=body.__name__)
        async def run(stream: faust.StreamT[_Batch]) -> None:
            await self._report_failure(body(channel.receive(stream), *arguments, **options))

        return channel

    def timer(self, seconds: float, work: Callable[[], Awaitable[None]]) -> None:
        """It also runs at the start, or frequent restarts would keep a slow timer from firing."""
        running = asyncio.Lock()

        async def run() -> None:
            async with running:
                if not self._failure.done():
                    await self._report_failure(work())

        self._app.task(run)
        self._app.timer(seconds, name=work.__name__)(run)

    async def run(self, *readers: Coroutine[Any, Any, object]) -> None:
        """Until a reader ends, or an agent or a timer fails. Raises the error, if there was one."""

        async def start_and_wait() -> None:
            await self._app.start()
            # Faust opens its channels on a partition assignment, which never comes here.
            self._app.flow_control.resume()
            started.set()
            raise await self._failure

        async def once_started(reader: Coroutine[Any, Any, object]) -> None:
            try:
                await started.wait()
                await reader
            finally:
                reader.close()  # it may never have begun

        started = asyncio.Event()
        try:
            await until_first_ends(start_and_wait(), *map(once_started, readers))
        finally:
            # With the broker gone, an agent could wait for ever to abort its transaction.
            await asyncio.wait([asyncio.create_task(self._app.stop())], timeout=CLOSE_SECONDS)

    async def _report_failure(self, work: Awaitable[None]) -> None:
        """Left to Faust, the error would be logged with its text, which may quote a record."""
        try:
            return await work
        except asyncio.CancelledError:
            # Unless the app is stopping, this escaped from a Kafka client, with a batch half done.
            failure: Exception = SupersededError("a batch was cut short")
        except Exception as error:
            failure = error
        if not self._failure.done():
            self._failure.set_result(failure)
