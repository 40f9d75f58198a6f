"""How other workers find the resolver's HTTP server, and know that it is the right one."""

import hashlib
import hmac
import socket
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from stream_er.errors import UnavailableError
from stream_er.settings.sections import WebSettings, is_loopback
from stream_er_agents.messages.checkpoint import ConsoleAddress

_HEADER = "Stream-ER-Worker"
_ROUNDS = 100_000  # the signature is in Kafka, so guessing the token from it must be slow


def advertise(worker: str, listening_at: URL, settings: WebSettings) -> ConsoleAddress:
    host = settings.advertised_host or listening_at.host or ""
    url = str(listening_at.with_host(socket.getfqdn() if host in ("0.0.0.0", "::") else host))
    return ConsoleAddress(worker, url, _signature(url, settings))


def is_trusted(address: ConsoleAddress, settings: WebSettings) -> bool:
    """Whether it may be sent the token. Otherwise, whoever can write to Kafka could collect it."""
    is_signed = hmac.compare_digest(
        address.signature.encode(), _signature(address.url, settings).encode()
    )
    return is_signed and (bool(settings.token) or is_loopback(URL(address.url).host or ""))


def naming(worker: str) -> dict[str, str]:
    """The header of a request that is passed on to that worker."""
    return {_HEADER: quote(worker)}


def only_for(resolver: str | None) -> Middleware:
    """Refuses a request that was passed on to another worker. A relay, with `None`, takes none.

    An address may be stale, or be a loopback one that means another process on each machine.
    """

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.headers.get(_HEADER) not in (None, resolver and quote(resolver)):
            raise UnavailableError(
                "the resolver's worker is not at the address that it gave: it is restarting, or is "
                "on another machine and needs web.host and web.advertised_host"
            )
        return await handler(request)

    return check


def _signature(url: str, settings: WebSettings) -> str:
    token = (settings.token or "").encode()
    return hashlib.pbkdf2_hmac("sha256", token, url.encode(), _ROUNDS).hex()
