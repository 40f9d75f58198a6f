"""The topics to and from the resolver: letters between workers, as MessagePack."""

import msgspec

from stream_er.engine.sharding.protocol import Reply, Request


class Question(msgspec.Struct, tag="question"):
    """An HTTP request that reached another worker, which has checked who sent it."""

    asker: str
    number: str
    method: str
    path: str
    query: str
    content_type: str
    body: bytes


class Answer(msgspec.Struct, tag="answer"):
    number: str
    status: int
    headers: dict[str, str]
    body: bytes


Letter = Request | Reply | Question | Answer

encode_letter = msgspec.msgpack.Encoder().encode
decode_letter = msgspec.msgpack.Decoder(Letter).decode
