"""Who may ask what, and how a refusal or a failure is told."""

import hmac
import logging
import traceback
from urllib.parse import urlsplit

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from stream_er.errors import ContradictionError, InputError, StreamErError, UnknownRecordError
from stream_er.settings.sections import WebSettings, is_loopback

logger = logging.getLogger(__name__)

PROBES = ("/health", "/ready")
STATUSES = {InputError: 400, UnknownRecordError: 404, ContradictionError: 409}
_HEADERS = {
    # Trusted types make the browser refuse any attempt to turn a string into markup.
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Problem(msgspec.Struct):
    error: str


def as_json(value: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json")


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        response = as_json(Problem(error.text or error.reason), error.status)
        for name in {"Allow", "WWW-Authenticate"}.intersection(error.headers):
            response.headers[name] = error.headers[name]
        if error.status == 413:
            response.force_close()
        return response
    except StreamErError as error:
        status = next((code for kind, code in STATUSES.items() if isinstance(error, kind)), 503)
        return as_json(Problem(str(error)), status)
    except Exception as error:
        log_failure("A request", error)
        return as_json(Problem("the server failed: its log says where"), 500)


def log_failure(what: str, error: Exception) -> None:
    """Without the error's message, which may quote a record."""
    places = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s failed with %s\n%s", what, type(error).__name__, places)


def access_rules(settings: WebSettings) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        # The console's files hold no data, and a browser cannot send a token for them.
        if request.path not in PROBES and not _is_console_file(request):
            _check_site(request)
            if settings.token:
                _check_token(request, settings.token)
            else:
                _check_host(request)
        if (size := request.content_length or 0) > settings.max_request_bytes:
            raise web.HTTPRequestEntityTooLarge(settings.max_request_bytes, size)
        return await handler(request)

    return check


def _is_console_file(request: web.Request) -> bool:
    resource = request.match_info.route.resource
    return resource is not None and resource.name in ("console", "static")


def _check_site(request: web.Request) -> None:
    """Browsers say where a request comes from, and a page cannot change what they say."""
    if site := request.headers.get("Sec-Fetch-Site"):
        is_ours = site in ("same-origin", "none")
    else:
        origin = request.headers.get("Origin")
        is_ours = origin is None or origin.partition("://")[2] == request.host
    if not is_ours:
        raise web.HTTPForbidden(text="requests from other sites are refused")


def _check_host(request: web.Request) -> None:
    """Another site could point its own name at 127.0.0.1, and so count as the same origin."""
    try:
        name = urlsplit(f"//{request.host}").hostname or ""
    except ValueError:
        name = ""
    if not is_loopback(name):
        raise web.HTTPForbidden(text="without a token, the host must be localhost or 127.0.0.1")


def _check_token(request: web.Request, token: str) -> None:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not (given.isascii() and hmac.compare_digest(given, token)):
        raise web.HTTPUnauthorized(
            text="send the token as 'Authorization: Bearer TOKEN'",
            headers={"WWW-Authenticate": "Bearer"},
        )
