"""The bytes of a model: a signature, a format number, a SHA-256 checksum, then MessagePack.

The body holds only numbers, text and plain arrays, so reading it runs nothing.
"""

import hashlib
import struct
from typing import Any, TypeVar

import msgspec
import numpy as np

from stream_er.errors import ModelError, NewerModelError

BUNDLE_FORMAT = 1
_SIGNATURE = b"streamer"
_HEADER = struct.Struct("<8sI32s")
_ARRAY_TYPES = ("|u1", "<u4", "<f2", "<f4", "<f8")

_Content = TypeVar("_Content")


def write_bundle(content: object) -> bytes:
    body = msgspec.msgpack.encode(content, enc_hook=_from_array, order="deterministic")
    return _HEADER.pack(_SIGNATURE, BUNDLE_FORMAT, hashlib.sha256(body).digest()) + body


def checksum_of(bundle: bytes) -> str:
    return str(_HEADER.unpack_from(bundle)[2].hex())


def read_bundle(bundle: bytes, kind: type[_Content]) -> _Content:
    if len(bundle) < _HEADER.size or not bundle.startswith(_SIGNATURE):
        raise ModelError("this is not a stream-er model")
    _, found, checksum = _HEADER.unpack_from(bundle)
    if found > BUNDLE_FORMAT:
        raise NewerModelError(
            f"the model has format {found}, and this release reads up to format {BUNDLE_FORMAT}: "
            "upgrade stream-er"
        )
    body = bundle[_HEADER.size :]
    if hashlib.sha256(body).digest() != checksum:
        raise ModelError("the model is corrupt: its checksum does not match")
    try:
        return msgspec.msgpack.decode(body, type=kind, dec_hook=_to_array)
    except msgspec.DecodeError as error:
        raise ModelError(f"the model is malformed: {error}") from error


def _from_array(array: Any) -> object:
    return array.dtype.str, array.shape, array.tobytes()


def _to_array(_: type, parts: Any) -> object:
    dtype, shape, data = parts
    if dtype not in _ARRAY_TYPES:
        raise ValueError("unknown type of array")
    return np.frombuffer(data, dtype).reshape(shape).copy()
