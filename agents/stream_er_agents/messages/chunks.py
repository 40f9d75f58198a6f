"""Payloads of any size as runs of messages. Model bundles and log frames both travel this way."""

import hashlib
from collections.abc import Callable

import msgspec

from stream_er.errors import InputError
from stream_er_agents.messages.wire import VERSION, KeyValue, Received, decode_versioned

CHUNK_BYTES = 900_000  # fits a broker's default limit of 1 MiB
MAX_CHUNKS = 300  # for input. Workers take any size from each other, or would resend it for ever.


class _ChunkKey(msgspec.Struct):
    version: int
    sha256: str  # of the whole payload
    index: int
    count: int


def split(payload: bytes) -> list[KeyValue]:
    digest = hashlib.sha256(payload).hexdigest()
    starts = range(0, len(payload), CHUNK_BYTES)
    return [
        (
            msgspec.json.encode(_ChunkKey(VERSION, digest, index, len(starts))),
            payload[start : start + CHUNK_BYTES],
        )
        for index, start in enumerate(starts)
    ]


class Assembler:
    """Joins one partition's chunks, and passes the offset of what it cannot use to `refuse`."""

    def __init__(
        self, what: str, refuse: Callable[[int, InputError], None], limit: float = MAX_CHUNKS
    ) -> None:
        self.first_offset: int | None = None  # of a payload that is not yet whole
        self._what = what
        self._refuse = refuse
        self._limit = limit
        self._expected: _ChunkKey | None = None
        self._parts: list[bytes] = []

    def add(self, message: Received) -> bytes | None:
        """The payload, if this message completes one."""
        try:
            return self._add(message)
        except InputError as error:
            self._abandon()
            self._refuse(message.offset, error)
            return None

    def _add(self, message: Received) -> bytes | None:
        key = decode_versioned(message.key, _ChunkKey, f"the key of {self._what}")
        if key != self._expected:
            self._abandon()
            if key.index != 0:
                raise InputError(f"{self._what} is incomplete: an earlier chunk is missing")
            if not 1 <= key.count <= self._limit:
                raise InputError(f"{self._what} must have 1 to {self._limit} chunks")
            self.first_offset = message.offset
        self._parts.append(message.value or b"")
        if len(self._parts) < key.count:
            self._expected = msgspec.structs.replace(key, index=key.index + 1)
            return None
        payload = b"".join(self._parts)
        self._forget()
        if hashlib.sha256(payload).hexdigest() != key.sha256:
            raise InputError(f"{self._what} is corrupt: its checksum differs")
        return payload

    def _abandon(self) -> None:
        if self.first_offset is not None:
            self._refuse(self.first_offset, InputError(f"{self._what} is incomplete"))
            self._forget()

    def _forget(self) -> None:
        self.first_offset, self._expected, self._parts = None, None, []
