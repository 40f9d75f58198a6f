"""A client of the HTTP API, for commands that work on a running service."""

import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.client import HTTPException, HTTPResponse
from typing import IO, Any, TypeVar
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import msgspec

from stream_er.engine.log import Decision
from stream_er.errors import InputError, UnavailableError
from stream_er.queries import lookup
from stream_er.records import Judgement, RecordKey
from stream_er.records.tables import Key, as_key
from stream_er.search.finding import Findings
from stream_er.settings.sections import is_loopback
from stream_er.web.api.endpoint import Written
from stream_er.web.api.records import Hits
from stream_er.web.guards import STATUSES, Problem

logger = logging.getLogger(__name__)

_T = TypeVar("_T")
_SILENCE_SECONDS = 300  # the engine may be in a long step, such as the end of a rematch
_ERRORS = {status: kind for kind, status in STATUSES.items()}


class _Outcome(Written, frozen=True):
    number: int | None = None


class ServiceClient:
    """Raises the errors that the library would, and `UnavailableError` for any other failure."""

    def __init__(self, url: str, token: str | None) -> None:
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or "@" in parts.netloc:
            raise InputError("write the URL as http://HOST:PORT, and put any token in web.token")
        self.url, self._token = url.rstrip("/"), token
        is_local = is_loopback(parts.hostname or "")  # which no proxy could reach
        self._opener = build_opener(ProxyHandler({} if is_local else None))

    def entity(self, key_or_id: Key | str) -> lookup.Entity:
        name = key_or_id if isinstance(key_or_id, str) else as_key(key_or_id)
        return self.ask("POST", "/api/lookup", {"of": name}, lookup.Entity)

    def search(self, row: Mapping[str, Any]) -> list[lookup.Hit]:
        return self.ask("POST", "/api/search", {"record": row}, Hits).hits

    def find(self, text: str, *, within: Mapping[str, str], offset: int, limit: int) -> Findings:
        asked = {"text": text, "within": within, "offset": offset, "limit": limit}
        return self.ask("POST", "/api/find", asked, Findings)

    def judge(self, judgement: Judgement) -> None:
        left, right, label, by = judgement.left, judgement.right, judgement.label, judgement.by
        self.write(
            "POST", "/api/judgements", {"left": left, "right": right, "label": label, "by": by}
        )

    def decide(self, entry: Decision) -> int:
        """Gives the number of a split or a join, or 0 if the service has yet to apply it."""
        body = msgspec.to_builtins(entry)
        path = f"/api/{body.pop('type')}"
        del body["at"]
        return self.write("POST", path, body).number or 0

    def delete(self, key: RecordKey) -> None:
        self.write("DELETE", f"/api/records?{urlencode({'source': key.source, 'id': key.id})}")

    def download_backup(self, file: IO[bytes]) -> None:
        with self._open("GET", "/api/backup") as response:
            shutil.copyfileobj(response, file)

    def write(self, method: str, path: str, body: object = None) -> _Outcome:
        if not (outcome := self.ask(method, path, body, _Outcome)).applied:
            logger.info("The service has taken the change, and has yet to apply it.")
        return outcome

    def ask(self, method: str, path: str, body: object, kind: type[_T]) -> _T:
        with self._open(method, path, body) as response:
            return msgspec.json.decode(response.read(), type=kind)

    @contextmanager
    def _open(self, method: str, path: str, body: object = None) -> Iterator[HTTPResponse]:
        data = None if body is None else msgspec.json.encode(body)
        request = Request(
            self.url + path, data, {"Content-Type": "application/json"}, method=method
        )
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with self._opener.open(request, timeout=_SILENCE_SECONDS) as response:
                yield response
        except HTTPError as error:
            raise self._refusal(error) from None
        except (OSError, HTTPException, msgspec.DecodeError) as error:
            reason = getattr(error, "reason", error)
            raise UnavailableError(f"the request to {self.url} failed: {reason}") from None

    def _refusal(self, error: HTTPError) -> Exception:
        if error.code == 401:
            return UnavailableError(
                f"{self.url} needs its token: set web.token or STREAM_ER_WEB__TOKEN"
            )
        with error, suppress(msgspec.DecodeError, OSError, HTTPException):
            problem = msgspec.json.decode(error.read(), type=Problem)
            return _ERRORS.get(error.code, UnavailableError)(problem.error)
        return UnavailableError(f"{self.url} answered with status {error.code}")
