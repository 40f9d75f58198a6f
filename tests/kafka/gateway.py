"""Stands before one listener of a real broker, and makes it look like Amazon MSK with IAM.

It ends TLS, checks the login itself, and cuts a session that has expired. It also offers only the
requests of Kafka 2.7, which has no topic ids.
"""

import asyncio
import base64
import hashlib
import hmac
import re
import ssl
import threading
import time
from contextlib import suppress
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from scripts import broker

REGION, ACCESS_KEY, SECRET_KEY = "xx-test-1", "MADEUPACCESSKEY", "made-up-secret-key"
_API_VERSIONS, _HANDSHAKE, _AUTHENTICATE = 18, 17, 36
# By request: Produce, Fetch and Metadata as in Kafka 2.7, and a login with no tagged fields.
_NEWEST = {0: 8, 1: 12, 3: 9, _AUTHENTICATE: 1}
_REFUSED = 58


def is_signed(token: str) -> bool:
    """AWS's Signature Version 4 for a URL, computed apart from the signer."""
    url = urlsplit(base64.urlsafe_b64decode(f"{token}==").decode())
    query = dict(parse_qsl(url.query))
    signature, _ = query.pop("X-Amz-Signature"), query.pop("User-Agent")
    scope = f"{query['X-Amz-Date'][:8]}/{REGION}/kafka-cluster/aws4_request"
    request = ["GET", "/", urlencode(sorted(query.items()), quote_via=quote)]
    request += [f"host:{url.netloc}\n", "host", hashlib.sha256().hexdigest()]
    digest = hashlib.sha256("\n".join(request).encode()).hexdigest()
    key = f"AWS4{SECRET_KEY}".encode()
    for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{query['X-Amz-Date']}\n{scope}\n{digest}"):
        key = hmac.digest(key, part.encode(), "sha256")
    wanted = f"{ACCESS_KEY}/{scope}", "kafka-cluster:Connect", key.hex()
    return (query["X-Amz-Credential"], query["Action"], signature) == wanted


class Gateway:
    def __init__(self, port: int, broker_port: int, context: ssl.SSLContext) -> None:
        self.session_seconds = 3600.0
        self.expired = 0  # how many connections have been cut
        self._broker_port, self._loop = broker_port, asyncio.new_event_loop()
        serving = asyncio.start_server(self._serve, broker.HOST, port, ssl=context)
        self._server = self._loop.run_until_complete(serving)
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._server.close)

    async def _serve(self, client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        """One request at a time, as a broker handles them."""
        kafka, to_kafka = await asyncio.open_connection(broker.HOST, self._broker_port)
        logged_in_at = None
        with suppress(asyncio.IncompleteReadError, OSError):
            while request := await _read(client):
                kind, answer = int.from_bytes(request[:2]), request[4:8]
                if kind == _HANDSHAKE:
                    answer += b"\0\0" + (1).to_bytes(4) + b"\0\x0bOAUTHBEARER"
                elif kind == _AUTHENTICATE:
                    is_known = is_signed(re.search(rb"auth=Bearer ([\w-]+)", request)[1].decode())
                    logged_in_at = time.monotonic() if is_known else None
                    answer += (0 if is_known else _REFUSED).to_bytes(2) + b"\xff\xff" + bytes(4)
                    answer += bytes(8 * request[3])  # from version 1, an unsaid lifetime
                elif kind != _API_VERSIONS and logged_in_at is None:
                    break
                elif logged_in_at and time.monotonic() > logged_in_at + self.session_seconds:
                    self.expired += 1
                    break
                else:
                    _write(to_kafka, request)
                    answer = await _read(kafka)
                    if kind == _API_VERSIONS:
                        answer = _with_older_versions(answer, version=request[3])
                _write(to_client, answer)
        to_client.close()
        to_kafka.close()


def _with_older_versions(answer: bytes, version: int) -> bytes:
    if answer[4:6] != b"\0\0":
        return answer
    first, size, count = (7, 7, answer[6] - 1) if version >= 3 else (10, 6, answer[9])
    edited = bytearray(answer)
    for at in range(first, first + size * count, size):
        edited[at + 5] = _NEWEST.get(answer[at + 1], answer[at + 5])
    return bytes(edited)


async def _read(stream: asyncio.StreamReader) -> bytes:
    return await stream.readexactly(int.from_bytes(await stream.readexactly(4)))


def _write(stream: asyncio.StreamWriter, frame: bytes) -> None:
    stream.write(len(frame).to_bytes(4) + frame)
