"""The app, and the server that listens for it."""

import asyncio
import errno
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Middleware
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from stream_er.errors import ListenError
from stream_er.settings.sections import WebSettings
from stream_er.web import guards
from stream_er.web.api import ENDPOINTS, alerts, commands, openapi
from stream_er.web.backend import Backend
from stream_er.web.connections import Connections
from stream_er.web.service import Service
from stream_er.web.webhook import Webhook

logger = logging.getLogger(__name__)

_STATIC = Path(__file__).parent / "static"
_CLOSE_SECONDS = 0.25  # a live feed never ends by itself
# aiohttp would log a malformed request's bytes. Failures of ours are logged by `guards`.
_SILENT = logging.Logger("aiohttp", logging.CRITICAL + 1)


@asynccontextmanager
async def serving(
    backend: Backend, *checks: Middleware, any_port: bool = False
) -> AsyncIterator[str]:
    """Gives the URL. With `any_port`, a free port stands in for one that is taken."""
    service, settings = Service(backend), backend.settings.web
    background = service.throughput, service.previews, service.indexer
    tasks = [asyncio.create_task(work.run()) for work in background]
    if settings.webhook_url:
        tasks.append(asyncio.create_task(Webhook(backend).run()))
    try:
        async with listening(_app(service, *checks), settings, any_port=any_port) as url:
            yield url
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


def guarded_app(settings: WebSettings, *checks: Middleware) -> web.Application:
    """An app with what needs no engine: the guards, the metrics and the console's files."""
    app = web.Application(
        middlewares=[guards.errors_as_json, guards.access_rules(settings), *checks],
        client_max_size=settings.max_request_bytes,
    )
    app.on_response_prepare.append(guards.add_headers)
    app.router.add_get("/metrics", _metrics)
    app.router.add_get("/", _console, name="console")
    app.router.add_static("/static", _STATIC, name="static")
    return app


@asynccontextmanager
async def listening(
    app: web.Application, settings: WebSettings, *, any_port: bool
) -> AsyncIterator[str]:
    """As `serving`, for any app."""
    connections = Connections(settings.max_connections)
    app.middlewares.append(connections.track)
    runner = web.AppRunner(
        app,
        access_log=None,
        logger=_SILENT,
        handler_cancellation=False,  # a write goes on when its sender has gone
        shutdown_timeout=_CLOSE_SECONDS,
    )
    await runner.setup()
    assert runner.server is not None
    try:
        with closing(await _listen(connections.watch(runner.server), settings, any_port)) as server:
            host, port = server.sockets[0].getsockname()[:2]
            yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        await runner.cleanup()


async def _listen(
    protocols: Callable[[], asyncio.Protocol], settings: WebSettings, any_port: bool
) -> asyncio.Server:
    listen = partial(asyncio.get_running_loop().create_server, protocols, settings.host)
    try:
        return await listen(settings.port)
    except OSError as error:
        if not (any_port and error.errno == errno.EADDRINUSE):
            place = f"{settings.host} port {settings.port}"
            raise ListenError(f"cannot listen on {place}: {error.strerror}") from error
        logger.warning("Port %d is taken, so the console takes a free one", settings.port)
        return await listen(0)


def _app(service: Service, *checks: Middleware) -> web.Application:
    app, document = guarded_app(service.settings.web, *checks), openapi.document()

    async def describe(request: web.Request) -> web.Response:
        return guards.as_json(document)

    for endpoint in ENDPOINTS:
        app.router.add_route(endpoint.method, endpoint.path, partial(endpoint.handle, service))
    app.router.add_route("GET", "/api/alerts", partial(alerts.follow, service.backend.activity))
    app.router.add_route("GET", "/api/backup", partial(commands.download_backup, service))
    app.router.add_get("/openapi.json", describe)
    return app


async def _console(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / "index.html")


async def _metrics(request: web.Request) -> web.Response:
    return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})
