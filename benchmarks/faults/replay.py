"""The log, applied in one process with no broker and no fault."""

from pathlib import Path
from typing import Any

import msgspec

from benchmarks.faults.checker import Replayed
from stream_er.engine import Engine, View
from stream_er.engine.log import Entry
from stream_er.engine.sharding import Shards
from stream_er.queries.lookup import assignments
from stream_er.settings import Settings
from stream_er.storage import Store

_BATCH = 997  # unlike the service's batches


def replay(entries: list[dict[str, Any]], shards: int, directory: Path) -> Replayed:
    events = []
    with Store(directory) as store:
        engine = Engine(store, Settings(), Shards.local(shards) if shards > 1 else None)
        for start in range(0, len(entries), _BATCH):
            batch = msgspec.convert(entries[start : start + _BATCH], list[Entry])
            events += msgspec.json.decode(msgspec.json.encode(engine.apply(batch)))
            store.commit()
        entities = {(key.source, key.id): entity for key, entity in assignments(View(engine))}
        return Replayed(events, entities, dict(store.scan(b"", b"\x02")))
