"""What workers send each other, as MessagePack: calls to shards, and relayed HTTP requests."""

import msgspec

from stream_er.engine.sharding.protocol import Reply, Request


class RelayedRequest(msgspec.Struct, tag="question"):
    """An HTTP request that reached another worker, which has checked who sent it."""

    asker: str
    number: str
    method: str
    path: str
    query: str
    content_type: str
    body: bytes


class RelayedResponse(msgspec.Struct, tag="answer"):
    """The resolver's answer to the `RelayedRequest` with the same number."""

    number: str
    status: int
    headers: dict[str, str]
    body: bytes


RpcMessage = Request | Reply | RelayedRequest | RelayedResponse

encode_rpc = msgspec.msgpack.Encoder().encode
decode_rpc = msgspec.msgpack.Decoder(RpcMessage).decode
