"""A tiny run through every kind of entry, which makes numba load or compile each kernel."""

import tempfile
from functools import cache
from pathlib import Path

from stream_er.engine.engine import Engine
from stream_er.engine.log import Delete, Judge, Put, Rematch, Switch
from stream_er.records import Judgement, Record, RecordKey, Rules
from stream_er.settings import Settings
from stream_er.storage import Store


@cache
def rehearse() -> None:
    first, second = RecordKey("a", "1"), RecordKey("b", "1")
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        engine = Engine(store, Settings())
        engine.apply(
            [
                Put(Record(first, {"name": "rehearsal"})),
                Put(Record(second, {"name": "rehearsal"})),
                Judge(Judgement(first, second, "match")),
                Put(Record(second, {"name": "rehearsals"})),
                Switch(rules=Rules(link_only=True)),
                Rematch(),
                Delete(first),
            ]
        )
