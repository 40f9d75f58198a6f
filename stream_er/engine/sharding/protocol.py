"""What the engine asks of the shards, and what they answer. Records go by serial number."""

import msgspec
import numpy as np

from stream_er.kernels import Array
from stream_er.records import Record, Rules

UNSTORED = -1  # the serial number of a record that is in no table
# Records are dealt to the shards in turn, this many at a time. Dealing by a hash of the key would
# make a shard change between filing and probing at almost every record, at a kernel call each.
_DEALT = 32

# Every shard probes, and only the record's own shard files or removes it.
STEP = np.dtype([("action", "u1"), ("serial", "<i8")])
FOUND = np.dtype([("step", "<i4"), ("partner", "<i8"), ("cosine", "<f4"), ("score", "<i2")])

encode_records = msgspec.msgpack.Encoder().encode
decode_records = msgspec.msgpack.Decoder(list[Record]).decode


class Open(msgspec.Struct, tag="open"):
    """Start with empty tables."""

    shard_count: int
    bundle: bytes
    rules: Rules


class Run(msgspec.Struct, tag="run"):
    """Take these steps in order, if the shard's last call for these tables was `after`."""

    after: dict[int, int]  # by shard
    steps: bytes  # `STEP`
    records: bytes  # one for each step


class Request(msgspec.Struct, tag="request"):
    term: int  # rises whenever another engine takes over, and voids all that came before
    call: int
    generation: int  # names one set of tables
    kept: list[int]  # the generations that are still in use
    work: Open | Run


class Reply(msgspec.Struct, tag="reply"):
    shard: int
    term: int = 0
    call: int | None = None  # none: the shard has only now come to its worker
    found: bytes | None = None  # `FOUND`; none: the shard lacks the tables


def shard_of(serials: Array, count: int) -> Array:
    return np.where(serials == UNSTORED, UNSTORED, serials // _DEALT % count)
