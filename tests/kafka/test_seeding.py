"""A store from a file, or from a backup, becomes the state of a new prefix."""

import json
import shutil
import socket
from contextlib import closing

import pytest
from msgspec.structs import replace

from stream_er import Deduplicator
from stream_er.engine.events import ReviewEvent
from stream_er.records import Record, Rules
from stream_er.records.tables import InputSettings
from stream_er.settings import Settings
from stream_er.settings.kafka import InputTopic
from stream_er.settings.sections import ModelSettings
from stream_er.storage import Store, state
from stream_er.storage.backups import back_up, restore
from stream_er.storage.store import FrozenStore
from stream_er.synthetic import people
from stream_er_agents import seeding
from stream_er_agents.errors import ServiceError
from stream_er_agents.kafka.changelog import Replica
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.kafka.status import last_checkpoint
from tests.kafka.harness import Service, copy_of
from tests.kafka.test_operating import cli
from tests.kafka.test_production import assert_faust_reads_every_field
from tests.web.test_webhook import SECRET, receiver  # noqa: F401

RULES = Rules(same_if=frozenset({"email"}))


def seed(service, directory, on_part=lambda: None, **kafka):
    settings = Settings(kafka=replace(service.settings.kafka, golden=True, **kafka))
    with Deduplicator(directory, settings) as store, closing(Cluster(settings.kafka)) as cluster:
        return seeding.seed(store, cluster, on_part)


def interrupt():
    raise KeyboardInterrupt


def facts(directory):
    """All that the engine stores, but for the header's counters."""
    with FrozenStore(directory) as store:
        return {key: value for key, value in store.scan(b"", b"\x02") if key != b"h"}


def test_history_is_continued_and_so_is_its_backup(service, brokers, monkeypatch, receiver):  # noqa: F811
    records = [Record(r.key, r.values | {"pin": "1234"}) for r, _ in people(300, 7, noise=2)]
    history, reviews = service.directory / "history", {}
    names = InputSettings(drop=frozenset({"pin"}))
    with Deduplicator(history, Settings(input=names, model=ModelSettings(pinned=True))) as store:
        events = store.add(records, rules=RULES).events
        events += store.judge(records[1].key, records[2].key, "match", by="ines")
        ids, golden = store.assignments(), {e.id: len(e.records) for e in store.entities()}
    for event in (event for event in events if isinstance(event, ReviewEvent)):
        reviews[event.left.id, event.right.id] = not event.retracted

    monkeypatch.setattr(seeding, "_PART_BYTES", 60_000)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            seed(service, history, interrupt)
    with Store(service.directory / "early") as early, pytest.raises(ServiceError, match="seed"):
        Replica(early, service.cluster).catch_up()
    other = shutil.copytree(history, service.directory / "other")
    with Deduplicator(other) as store:
        store.delete(records[0].key)
    with pytest.raises(ServiceError, match="seeded from another store"):
        seed(service, other)
    assert seed(service, history) and not seed(service, history)

    assert service.entities() == service.entities_from_events() == ids
    assert len(service.messages(service.topics.entities)) == len(ids)
    assert {name: entity["size"] for name, entity in service.golden().items()} == golden
    asked = [
        (item["left"]["id"], item["right"]["id"]) for item in service.values(service.topics.review)
    ]
    assert asked and sorted(asked) == sorted(pair for pair, is_open in reviews.items() if is_open)

    # Its settings name neither the rules nor the dropped column, and its webhook is down.
    topic = service.create_topic("crm")
    settings = {"kafka__golden": "true", "kafka__inputs__crm__topic": topic}
    settings["web__webhook_secret"] = SECRET
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        worker = service.worker(web__webhook_url=down, **settings)
        assert facts(service.directory / "worker") == facts(history)
        assert not seed(service, history)
        with pytest.raises(ServiceError, match="a worker has run"):
            seed(service, other)
        twin = copy_of(records[1], "twin", "crm")
        service.send(topic, {"id": "twin", **twin.values})
        service.send(service.topics.records, b"not JSON")
        service.settle(topic)
        worker.kill()
    ids[twin.key] = ids[records[2].key]
    assert service.entities() == service.entities_from_events() == ids
    alerts = service.values(service.topics.matches)
    assert alerts and all(alert["left"] == {"source": "crm", "id": "twin"} for alert in alerts)
    assert len(service.values(service.topics.golden)) == len(golden) + 1
    assert service.switched_models() == [] and "Joining again" not in worker.output
    assert_faust_reads_every_field(
        service, "matches", "review", "entities", "golden", "events", "dead_letters"
    )

    back_up(service.directory / "worker", service.directory / "backup")
    shutil.rmtree(service.directory / "worker")
    url, answer = receiver
    worker = service.worker(web__webhook_url=url, **settings)
    posted = json.loads(answer(204)[1])["alerts"]
    assert [{"version": 1} | alert for alert in posted] == alerts
    changelog = service.topics.changelog
    service.until(
        lambda: any(b"alert" in m.key and not m.value for m in service.messages(changelog))
    )
    worker.stop()

    restore(service.directory / "backup", restored := service.directory / "restored")
    with closing(Service(brokers, service.directory)) as new:
        seed(new, restored, inputs={"crm": InputTopic(topic)})
        assert last_checkpoint(new.cluster).positions == {str(new.cluster.stream(topic)): 1}
        assert not any(b"\x01alert" in m.key for m in new.messages(new.topics.changelog))
        new.worker("new", **settings)
        new.send_records([again := copy_of(records[7], "again")])
        new.settle()
        assert new.entities() == ids | {again.key: ids[records[7].key]}
        with FrozenStore(service.directory / "new") as store:
            assert state.read_header(store).active.rules == RULES
            stored = [state.unpack_record(data) for _, data in store.scan(state.RECORDS)]
        assert len(stored) == 302 and not any("pin" in record.values for record in stored)


def test_other_rules_and_an_empty_store_are_refused(service, monkeypatch):
    Deduplicator(empty := service.directory / "empty").close()
    assert "has no records" in cli(service, "seed", "--state", str(empty), status=1)
    monkeypatch.setenv("STREAM_ER_RULES__LINK_ONLY", "true")
    assert "other [rules]" in cli(service, "seed", "--state", str(empty), status=1)


def test_a_prefix_that_has_lost_only_its_changelog_is_refused(service):
    with Deduplicator(history := service.directory / "history") as store:
        store.add([{"id": "1", "name": "Ada Byron"}])
    service.send(service.topics.entities, {"entity_id": "e1"}, {"source": "crm", "id": "7"})
    with pytest.raises(ServiceError, match="a worker has run"):
        seed(service, history)
    assert service.messages(service.topics.changelog) == []
