import subprocess
import sys
from dataclasses import replace

import pytest

from stream_er.engine import Engine, View
from stream_er.engine.engine import KEPT_MODELS
from stream_er.engine.events import ModelEvent, RefusalEvent
from stream_er.engine.log import Put, Rematch, Switch
from stream_er.records import Record, RecordKey, Rules
from stream_er.settings import Settings
from stream_er.storage import Store, state

VALUES = {"name": "Una Pellworth", "email": "una@example.org"}


def put(number, **options):
    return Put(Record(RecordKey("a", str(number)), VALUES), **options)


@pytest.fixture
def engine(tmp_path):
    with Store(tmp_path) as store:
        yield Engine(store, Settings())


def test_an_entry_from_an_offset_already_applied_is_dropped_even_after_a_restart(engine):
    engine.apply([put(1, origin=("s", 4))])
    engine.store.commit()
    engine = Engine(engine.store, Settings())
    assert engine.apply([put(2, origin=("s", 4))]) == []
    assert engine.apply([put(2, origin=("t", 0))])


def test_the_old_model_serves_until_the_rematch_ends_and_nothing_flickers(engine):
    old, new = engine.model, replace(engine.model, number=1)
    engine.apply([put(1), put(2)])
    events = engine.apply([Switch(new.to_bytes()), Rematch(1), put(3)])
    assert {event.model for event in events} == {old.version}
    assert engine.apply([Rematch()]) == [ModelEvent(events[-1].event_id + 1, new.version)]
    assert {event.model for event in engine.apply([put(4)])} == {new.version}


@pytest.mark.parametrize(
    "switch", [Switch(b"junk"), Switch(rules=Rules(unique_sources=frozenset(map(str, range(64)))))]
)
def test_a_switch_that_cannot_be_made_is_refused(engine, switch):
    version = engine.model.version
    (event,) = engine.apply([switch])
    assert isinstance(event, RefusalEvent)
    assert (engine.next_model.version, engine.next_rules) == (version, Rules())


def test_only_the_latest_models_are_kept(engine):
    first = engine.model
    engine.apply(Switch(replace(first, number=n + 1).to_bytes()) for n in range(KEPT_MODELS))
    assert [View(engine).kept_model(v).version for v in engine.versions] == engine.versions
    assert state.read_bundle(engine.store, first.version) == b""


def test_the_engine_and_the_library_import_nothing_of_kafka():
    code = "import sys, stream_er.library; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "stream_er" in loaded
    assert not {"kafka", "aiokafka", "faust", "mode", "stream_er_agents"} & set(loaded)
