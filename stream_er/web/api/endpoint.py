"""From a typed function to an HTTP handler."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, get_type_hints

import msgspec
from aiohttp import web

from stream_er.errors import InputError
from stream_er.records import RecordKey
from stream_er.records.record import MAX_KEY_LENGTH
from stream_er.records.tables import as_key
from stream_er.web.guards import as_json
from stream_er.web.service import Service

Name = Annotated[str, msgspec.Meta(max_length=MAX_KEY_LENGTH)]
_KeyPart = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_KEY_LENGTH)]


class RequestBody(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """No parameters."""


class Key(RequestBody, frozen=True):
    source: _KeyPart
    id: _KeyPart

    def cleaned(self) -> RecordKey:
        return as_key((self.source, self.id))


class Pair(RequestBody, frozen=True):
    left: Key
    right: Key

    def cleaned(self) -> tuple[RecordKey, RecordKey]:
        return self.left.cleaned(), self.right.cleaned()


class Written(msgspec.Struct, frozen=True):
    """The change is durable. Until it is `applied`, reads do not show it."""

    applied: bool


class Endpoint:
    """A POST's request is its JSON body. Any other's is its path and its query."""

    def __init__(
        self, method: str, path: str, function: Callable[[Service, Any], Awaitable[Any]]
    ) -> None:
        self.method, self.path, self.function = method, path, function
        hints = get_type_hints(function)
        self.request_type, self.response_type = hints["request"], hints["return"]

    async def handle(self, service: Service, request: web.Request) -> web.Response:
        if self.method == "POST":
            given = await _body(request)
        else:
            given = {**request.query, **request.match_info}
        try:
            parsed = msgspec.convert(given, self.request_type, strict=self.method == "POST")
        except msgspec.ValidationError as error:
            raise InputError(str(error)) from None
        except UnicodeError:
            raise InputError("the request holds text that is not valid Unicode") from None
        answer = await self.function(service, parsed)
        return as_json(answer, 202 if isinstance(answer, Written) and not answer.applied else 200)


async def _body(request: web.Request) -> dict[str, Any]:
    # No form can send this type, and another site's script would have to ask first.
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="send 'Content-Type: application/json'")
    try:
        return msgspec.json.decode(await request.read(), type=dict)
    except (msgspec.DecodeError, UnicodeError, RecursionError, web.RequestPayloadError):
        raise InputError("the body is not a JSON object in UTF-8") from None
