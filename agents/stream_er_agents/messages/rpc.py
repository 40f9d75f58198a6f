"""What workers send each other, as MessagePack: calls to shards, and their replies."""

import msgspec

from stream_er.engine.sharding.protocol import Reply, Request


class _Question(msgspec.Struct, tag="question"):
    """Release 0.1.0 relayed HTTP requests this way. They carry no token, so none is answered."""


class _Answer(msgspec.Struct, tag="answer"):
    """Its response."""


RpcMessage = Request | Reply | _Question | _Answer

encode_rpc = msgspec.msgpack.Encoder().encode
decode_rpc = msgspec.msgpack.Decoder(RpcMessage).decode
