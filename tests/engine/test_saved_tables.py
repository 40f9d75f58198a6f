"""Starting from saved tables gives what reading every record gives, whatever happened to them."""

import asyncio
import logging
import random
import shutil
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from stream_er import Deduplicator
from stream_er.engine import Driver, Engine, View
from stream_er.engine.log import Delete, Put
from stream_er.engine.saved import SavedTables, drafting, prepare_saving
from stream_er.engine.table_keeper import keep_tables, save_snapshot
from stream_er.matching.candidates import Candidates
from stream_er.queries import lookup
from stream_er.records import Record, RecordKey, Rules
from stream_er.settings import Settings
from stream_er.settings.sections import StoreSettings
from stream_er.storage import Store, state
from stream_er.synthetic import people
from tests.engine import test_random_logs, test_user_rules
from tests.engine.test_changes import busy_log
from tests.engine.test_random_logs import RULES, replay

RECORDS = [record for record, _ in people(300, 4)]


@pytest.fixture(autouse=True)
def small_stores_are_saved(monkeypatch):
    monkeypatch.setattr("stream_er.engine.saved.MIN_SAVED_RECORDS", 1)


def saved_of(store):
    return SavedTables.of(store, state.read_header(store))


def save(store):
    if prepare_saving(store, Settings(), with_matcher=True):
        save_snapshot(store.directory)


LOGS = {
    "large entity": lambda: busy_log(0, RULES["plain"], 150, 80),
    "unique source": lambda: test_random_logs.random_log(1, RULES["one-unique"], 160),
    **{
        name: lambda rules=rules: test_user_rules.random_log(4, rules, 80, 95)
        for name, rules in list(test_user_rules.RULES.items())[-2:]
    },
}


@pytest.mark.parametrize("name", LOGS)
def test_saving_and_restarting_change_no_event_and_no_stored_byte(tmp_path, name):
    log, dice, events, caught_up = LOGS[name](), random.Random(0), [], 0
    expected, snapshots = replay(tmp_path / "whole", log, 0, 0)
    with Store(tmp_path / "saved") as store:
        driver = Driver(store, Settings())
        for entry in log:
            events += driver.apply([entry])
            if (chance := dice.random()) < 0.03:
                save(store)
            elif chance < 0.1:
                driver.save_tables()
            elif chance < 0.25:
                driver, saved = Driver(store, Settings()), saved_of(store)
                caught_up += saved is not None and len(saved.changed) > 0
                assert_same_graph(driver.view, View(Engine(store, Settings(), uses_saved=False)))
        assert (events, dict(store.scan(b""))) == (expected, snapshots[-1])
    assert caught_up >= 3


def assert_same_graph(ours, theirs):
    def marks(view):
        rows = view.live_rows()
        rows = rows[rows < view.matched_rows]
        graph = view.graph_rows[["entity", "tie", "in_large_entity", "in_large_component"]]
        return [view.keys[row] for row in rows], graph[rows].tolist(), view.open_reviews

    assert marks(ours) == marks(theirs)


def answers(store):
    view = View(Engine(store, Settings()))
    hits = [lookup.search(view, record) for record in RECORDS[::15]]
    return dict(lookup.assignments(view)), hits


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A store with saved tables and later changes, and the answers that its records give."""
    folder = tmp_path_factory.mktemp("saved") / "state"
    with Store(folder) as store, pytest.MonkeyPatch.context() as patch:
        patch.setattr("stream_er.engine.saved.MIN_SAVED_RECORDS", 1)
        driver = Driver(store, Settings())
        driver.apply(map(Put, RECORDS[:250]))
        driver.save_tables()
        driver.apply([Delete(record.key) for record in RECORDS[:40]])
        driver.apply([Put(Record(RECORDS[45].key, RECORDS[60].values))])
        driver.apply(map(Put, RECORDS[250:]))
    shutil.copytree(folder / "rocksdb", folder.parent / "bare" / "rocksdb")
    with Store(folder.parent / "bare") as store:
        return folder, answers(store)


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "state")


def test_a_start_encodes_only_the_records_that_came_since(folder, original, monkeypatch):
    encoded, split = [], Candidates.split
    monkeypatch.setattr(
        Candidates, "split", lambda self, part: encoded.extend(part) or split(self, part)
    )
    with Store(folder) as store:
        assert answers(store) == original[1]
    assert len(encoded) == 51 + len(RECORDS[::15])


def flip(path, place):
    with path.open("r+b") as file:
        file.seek(place % path.stat().st_size)
        byte = file.read(1)[0]
        file.seek(-1, 1)
        file.write(bytes([byte ^ 0x40]))


def cut_short(path, count):
    path.write_bytes(path.read_bytes()[:-count])


def test_damage_to_any_array_is_noticed_and_mended(folder, original, caplog):
    path = folder / "tables" / "arrays"
    whole = path.read_bytes()
    with Store(folder) as store:
        sections = [item for item in saved_of(store).file._sections.values() if item.size]
        places = [item.start + (item.size - 1) * (n % 2) for n, item in enumerate(sections)]
        for place in [*places, -1, -12, -40]:
            path.write_bytes(whole)
            flip(path, place)
            caplog.clear()
            assert answers(store) == original[1]
            assert "are damaged" in caplog.text and not path.exists()
        save(store)
        assert len(saved_of(store).changed) == 0 and answers(store) == original[1]


@pytest.mark.parametrize(
    "harm",
    [
        lambda tables: cut_short(tables / "arrays", 100_000),
        lambda tables: (tables / "arrays").write_bytes(b""),
        lambda tables: (tables / "journal").unlink(),
        lambda tables: cut_short(tables / "journal", 3),
        lambda tables: flip(tables / "journal", 30),
        shutil.rmtree,
    ],
)
def test_tables_that_cannot_reach_the_last_commit_are_not_used(folder, original, harm):
    harm(folder / "tables")
    with Store(folder) as store:
        assert saved_of(store) is None and answers(store) == original[1]
        save(store)
        Driver(store, Settings()).apply([Delete(RECORDS[99].key)])
        assert saved_of(store).deleted.tolist() == [99]


def test_a_crash_before_a_commit_leaves_the_tables_usable(folder, original):
    with Store(folder) as store:
        Engine(store, Settings()).apply([Delete(RECORDS[70].key)])
        store.journal.note(store.position([]).sequence, store.staged)
    with (folder / "tables" / "journal").open("ab") as file:
        file.write(b"\x40\0\0\0half a line")
    (folder / "tables" / "draft-1").write_bytes(b"half a file")
    with Store(folder) as store:
        assert saved_of(store) is not None and answers(store) == original[1]
        Driver(store, Settings()).apply([Delete(RECORDS[99].key)])
        assert {70, 99} & set(saved_of(store).deleted.tolist()) == {99}
        save(store)
    assert sorted(path.name for path in (folder / "tables").iterdir()) == ["arrays", "journal"]


def test_the_tables_of_a_store_that_took_another_course_are_not_used(folder, tmp_path):
    other = shutil.copytree(folder, tmp_path / "other")
    for place, name in ((folder, "Ada Byron"), (other, "Alan Turing")):
        with Store(place) as store:
            Driver(store, Settings()).apply([Put(Record(RecordKey("a", "1"), {"name": name}))])
    shutil.copytree(other / "tables", folder / "tables", dirs_exist_ok=True)
    with Store(folder) as store, Store(other) as owner:
        assert store.position([]) == owner.position([])
        assert saved_of(store) is None and saved_of(owner) is not None


def test_the_tables_of_other_code_are_not_used(folder, monkeypatch):
    monkeypatch.setattr("stream_er.engine.saved._code_digest", lambda: b"another release")
    with Store(folder) as store:
        assert saved_of(store) is None


def test_a_purge_erases_from_the_tables(tmp_path):
    rules = Rules(link_only=True, within="tenant", must_agree="badge", same_if="badge")
    secret = {"id": "id-quux", "name": "Zebedee Quixotic", "tenant": "t-9", "badge": "B-4471"}
    path = tmp_path / "tables" / "arrays"
    with Deduplicator(tmp_path) as store:
        store.add(RECORDS[:60], rules=rules)
        store.add([secret], source="source-quux")
    with Deduplicator(tmp_path) as store:
        candidates = store.engine.active.matcher.candidates
        words = candidates.encode([store.view.record(60)]).words["hash"]
        hashes = [*words, candidates._tenants[60], store.view.graph_rows["tie"][60]]
        hashes += [*store.view.rule_index._values[60, [0, 2]]]
        traces = [b"quixotic", b"id-quux", b"source-quux", *map(np.generic.tobytes, hashes)]
        assert all(trace in path.read_bytes() for trace in traces)
        store.delete(("source-quux", "id-quux"))
        store.search({"name": "Zebedee Quixotic"})
        store.purge()
        assert [trace for trace in traces if trace in path.read_bytes()] == []
        assert store.search(RECORDS[0].values)


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="it reads Linux's /proc")
def test_a_purge_lets_go_of_the_old_file(folder):
    def mapped():
        lines = Path("/proc/self/maps").read_text().splitlines()
        return {line.partition(str(folder))[2] for line in lines if str(folder) in line}

    with Deduplicator(folder) as store:
        store.search(RECORDS[0].values)
        store.purge()
        assert mapped() == {"/tables/arrays"}  # and not "/tables.removed/arrays (deleted)"


def test_a_purge_spoils_a_saving_that_is_under_way(folder):
    with Store(folder) as store:
        assert prepare_saving(store, Settings(), with_matcher=True)
        with pytest.raises(FileNotFoundError), drafting(folder) as file:
            store.purge()
            file.write(b"deleted values")
    assert not (folder / "tables").exists()


def test_saving_leaves_a_nearly_full_disk_to_the_store(folder, original, monkeypatch, caplog):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000))
    Deduplicator(folder).close()
    assert "MB free" in caplog.text
    with Store(folder) as store:
        assert saved_of(store) is not None and answers(store) == original[1]
    assert not list(folder.glob("tables/draft*"))


def test_the_setting_turns_saving_off_and_frees_the_disk(folder):
    Deduplicator(folder, Settings(store=StoreSettings(save_tables=False))).close()
    assert not (folder / "tables").exists()


def test_gaps_do_not_pile_up_in_the_saved_tables(folder):
    with Deduplicator(folder) as store:
        store.delete(*(record.key for record in RECORDS[:150]))
    with Store(folder) as store:
        assert saved_of(store).file.length("matcher.records") == 150


def test_a_service_saves_in_another_process_while_it_goes_on(folder, caplog):
    async def serve(store):
        driver = Driver(store, Settings())

        async def call(work):
            return work()

        keeper = asyncio.create_task(keep_tables(store, Settings(), call))
        for number in range(10_000):
            await asyncio.sleep(0.05)
            driver.apply([Put(Record(RECORDS[80].key, RECORDS[number % 2].values))])
            if "the tables" in caplog.text:
                break
        keeper.cancel()
        with suppress(asyncio.CancelledError):
            await keeper

    caplog.set_level(logging.INFO)
    with Store(folder) as store:
        asyncio.run(serve(store))
        assert "Saved the tables" in caplog.text
        assert saved_of(store).next_serial > 300
        found = answers(store)
        shutil.rmtree(folder / "tables")
        assert answers(store) == found
