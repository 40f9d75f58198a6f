"""What release 0.1.0 stored outlives its model."""

import csv
import shutil
import time
from dataclasses import replace

import msgspec
import pytest
from click.testing import CliRunner

from stream_er import Deduplicator, Rules
from stream_er.cli import main
from stream_er.engine import Driver, driver
from stream_er.engine.events import EntityEvent, ModelEvent, RefusalEvent
from stream_er.engine.log import Delete, Judge, Put, Rematch, Switch
from stream_er.engine.sharding import Shards
from stream_er.errors import ModelError
from stream_er.matching import Model, bundle
from stream_er.matching.kept import UnusableModel
from stream_er.queries.consistency import check
from stream_er.records import Judgement, Record, RecordKey
from stream_er.settings import Settings
from stream_er.settings.sections import ModelSettings, StoreSettings
from stream_er.storage import Store, state
from stream_er.storage.backups import restore
from stream_er.training import retrain
from tests.web.harness import served


def assignments(facts):
    return {record.key: name for name, records in facts.entities.items() for record in records}


def members(assigned):
    """Each entity's id, by the set of its records."""
    groups = {}
    for key, name in assigned.items():
        groups.setdefault(name, set()).add(key)
    return {frozenset(keys): name for name, keys in groups.items()}


def assert_facts(store, facts):
    assert {entity.id: entity.records for entity in store.entities()} == facts.entities
    assert store.judgements() == facts.judgements
    assert {old: store.entity(old).id for old in facts.retired} == facts.retired
    assert {model.version: model.provenance.reason for model in store.models()} == facts.models


def assert_upgraded(store, facts):
    before, after = members(assignments(facts)), members(store.assignments())
    unchanged = before.keys() & after.keys()
    assert len(unchanged) > 0.8 * len(before)
    assert [keys for keys in unchanged if before[keys] != after[keys]] == []
    stored = {record.key: record for entity in store.entities() for record in entity.records}
    assert stored == {r.key: r for records in facts.entities.values() for r in records}
    assert store.judgements() == facts.judgements
    for item in facts.judgements:
        is_together = store.entity(item.left).id == store.entity(item.right).id
        assert is_together == (item.label == "match")
    assert isinstance(store.view.model, Model) and not store.view.rematching
    assert store.model().provenance.lessons.label_count == len(facts.judgements)
    assert store.view.pinned and store.view.rules == Rules(unique_sources=frozenset({"crm"}))


def rewrite_model(directory, change):
    """Change the content of the model in use. Its name stays."""
    with Store(directory) as store:
        version = state.read_header(store).active.model
        content = bundle.read_bundle(state.read_bundle(store, version), dict)
        state.write_bundle(store, version, change(content))
        store.commit()


def test_the_released_store_opens_as_it_is(released, facts):
    assert check(released / "store") == []
    with Deduplicator(released / "store", Settings()) as store:
        assert_facts(store, facts)
        assert store.search(facts.entities["e1"][0].values)


class TestWithAModelOfFeatureVersion1:
    def test_commands_on_the_facts_need_no_model(self, released, facts, monkeypatch):
        monkeypatch.chdir(released)

        def run(line, status=0):
            result = CliRunner().invoke(main, [*line.split(), "--state", "store"])
            assert result.exit_code == status, result.output
            return result

        def rows(line):
            return list(csv.DictReader(run(f"{line} --out -").stdout.splitlines()))

        exported = {RecordKey(row["source"], row["id"]): row["entity_id"] for row in rows("export")}
        assert exported == assignments(facts)
        assert {row["entity_id"] for row in rows("export --golden")} == facts.entities.keys()
        listed = run("model list").stdout
        assert all(name in listed and why in listed for name, why in facts.models.items())
        for line in ("purge", "backup --out copy", "check", "model export --out exported"):
            run(line)
        assert (released / "exported").read_bytes() == (released / "model.bundle").read_bytes()
        assert "feature version 1" in run("model rollback", status=1).output
        with Deduplicator("store", Settings()) as store:
            assert_facts(store, facts)
        assert "Promoted" in run("train").output

    @pytest.mark.parametrize("origin", ["store", "backup"])
    def test_the_model_is_replaced_by_ordinary_events(self, released, facts, origin):
        if origin == "backup":
            shutil.rmtree(released / "store")
            restore(released / "store.backup", released / "store")
        events = []
        with Deduplicator(released / "store", Settings(), on_events=events.extend) as store:
            assert_facts(store, facts)
            store.add([])
            assert_upgraded(store, facts)
            followed = assignments(facts)
            for event in (event for event in events if isinstance(event, EntityEvent)):
                assert {followed[key] for key in event.records} == {event.previous_id}
                followed |= dict.fromkeys(event.records, event.entity_id)
            assert followed == store.assignments()
            # The starter never decides, since the ids that it retired would be lost.
            switches = [event.model for event in events if isinstance(event, ModelEvent)]
            assert switches == [store.model().version]
        assert check(released / "store") == []

    def test_an_upgrade_that_is_interrupted_goes_on(self, released, facts):
        def interrupt(stage, done, total):
            raise KeyboardInterrupt

        with Deduplicator(released / "store", Settings(), on_progress=interrupt) as store:
            with pytest.raises(KeyboardInterrupt):
                store.questions(1)
            assert store.assignments() == assignments(facts)
        with Deduplicator(released / "store", Settings()) as store:
            store.questions(1)
            assert_upgraded(store, facts)

    def test_erasure_needs_no_model(self, released, facts, monkeypatch):
        settings = Settings(store=StoreSettings(retention_days=1))
        first, *_ = keys = list(assignments(facts))
        with Deduplicator(released / "store", settings) as store:
            store.delete(first)
            assert store.assignments().keys() == set(keys[1:])
            later = float(store.view.times[store.view.live_rows()].max()) + 2 * 86_400
            monkeypatch.setattr(time, "time", lambda: later)
            store.purge()
            assert len(store) == 0 and isinstance(store.model(), UnusableModel)
        assert check(released / "store") == []

    def test_its_entities_are_split_and_put_back_with_their_judgements(self, released, facts):
        matched = next(item for item in facts.judgements if item.label == "match")
        with Deduplicator(released / "store", Settings()) as store:
            number = store.split(matched.left, by="kim")
            assert store.entity(matched.left).id != store.entity(matched.right).id
            store.undo(number)
            assert store.assignments() == assignments(facts)
            assert store.judgements() == facts.judgements
        assert check(released / "store") == []

    def test_an_exported_model_gives_way_to_the_starter(self, released, caplog):
        settings = Settings(model=ModelSettings(starter=str(released / "model.bundle")))
        with Deduplicator(released / "new", settings) as store:
            assert store.model().version == Model.starter().version
        assert "model.bundle: the model is for feature version 1" in caplog.text

    def test_a_service_waits_for_the_retrained_model_but_not_for_ever(self, released, monkeypatch):
        with Store(released / "store") as store:
            running = Driver(store, Settings())
            [switch] = running.due_entries(500)
            running.apply([switch])
            assert running.view.rematching and running.due_entries(500) == []
            with monkeypatch.context() as later:
                then = time.time() + driver.SUCCESSOR_SECONDS
                later.setattr(time, "time", lambda: then)
                assert running.due_entries(500) == [Rematch(500, then)]
            assert running.schedule.is_due()
            successor = retrain(store, Settings()).model
            # A worker that restarts logs the switch again, perhaps behind the successor.
            running.apply([Switch(successor.to_bytes()), switch])
            running.apply(running.due_entries(500))
            assert running.view.model.version == successor.version and running.view.pinned
            assert not running.schedule.is_due()

    @pytest.mark.parametrize("shard_count", [1, 2])
    def test_an_old_log_gives_the_same_events_wherever_it_restarts(
        self, released, facts, shard_count
    ):
        judged = {key for item in facts.judgements for key in (item.left, item.right)}
        alone = (records[0] for records in facts.entities.values() if len(records) == 1)
        first, second, third, *_ = (record for record in alone if record.key not in judged)
        copy = Record(RecordKey("new", "1"), first.values)
        log = [
            Put(copy),
            Switch((released / "model.bundle").read_bytes(), pin=False),
            Switch(rules=Rules()),  # a rematch under the old model, which must not end
            Rematch(),
            Put(Record(second.key, second.values | {"note": "moved"})),
            Judge(Judgement(copy.key, second.key, "distinct")),
            Switch(Model.starter().to_bytes()),
            Rematch(100),
            Delete(third.key),
            Rematch(),
        ]

        def replay(name, batches):
            events = []
            with Store(shutil.copytree(released / "store", released / name)) as store:
                for batch in batches:
                    shards = Shards.local(shard_count) if shard_count > 1 else None
                    running = Driver(store, Settings(), shards)
                    events += running.apply(batch)
                view = running.view
                assert view.entities[view.row_of(copy.key)] == view.entities[view.row_of(first.key)]
                return events, dict(store.scan(b""))

        events, stored = replay("whole", [log])
        assert (events, stored) == replay("cut", [[entry] for entry in log])
        assert [type(e) for e in events if isinstance(e, ModelEvent | RefusalEvent)] == [
            RefusalEvent,
            ModelEvent,
        ]
        assert check(released / "cut") == []


def of_older_features(content):
    return bundle.write_bundle({"feature_version": 0, "provenance": content["provenance"]})


@pytest.mark.parametrize("change", [of_older_features, lambda content: b"", lambda content: b"?"])
def test_a_model_that_is_outdated_lost_or_corrupt_is_replaced(released, facts, change):
    rewrite_model(released / "store", change)
    with Deduplicator(released / "store", Settings()) as store:
        assert store.assignments() == assignments(facts)
        store.add([])
        assert_upgraded(store, facts)


def test_serve_upgrades_before_it_answers(released, facts):
    rewrite_model(released / "store", of_older_features)
    with served(released / "store") as api:
        models = api.get("/api/models")
        assert facts.models.keys() < {item["version"] for item in models["versions"]}
    with Deduplicator(released / "store", Settings()) as store:
        assert store.view.model.version == models["in_use"]
        assert_upgraded(store, facts)


def test_a_model_of_a_later_release_is_not_replaced(released):
    rewrite_model(
        released / "store", lambda old: bundle.write_bundle(old | {"feature_version": 99})
    )
    with pytest.raises(ModelError, match="upgrade stream-er"):
        Deduplicator(released / "store", Settings())


def test_settings_that_were_renamed_or_withdrawn_do_not_spoil_a_model():
    content = bundle.read_bundle(Model.starter().to_bytes(), dict)
    content["provenance"]["lessons"]["training"] = {
        "old_name": 1,
        "method": "withdrawn",
        "sources": ["mine"],
        "blocking": {"rows": 3, "old_name": 1},
    }
    model = Model.from_bytes(bundle.write_bundle(content))
    usual = Settings().training
    blocking = msgspec.structs.replace(usual.blocking, rows=3)
    expected = msgspec.structs.replace(usual, sources=("mine",), blocking=blocking)
    assert model.provenance.lessons.training_settings == expected
    assert Model.from_bytes(replace(model).to_bytes()).provenance == model.provenance
