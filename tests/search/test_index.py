"""The index follows the store, and is built again whenever it does not fit."""

import random
import shutil

import pytest

from stream_er import Deduplicator, Rules
from stream_er.errors import InputError
from stream_er.records.tables import DEFAULT_SOURCE, InputSettings
from stream_er.search import updates
from stream_er.settings.sections import ModelSettings, Settings
from stream_er.storage.search_folder import search_folder
from stream_er.synthetic import people

PINNED = Settings(model=ModelSettings(pinned=True))
WORDS = ["alpaca", "bittern", "capybara", "dormouse"]


def ids(store, text, **request):
    findings = store.find(text, limit=1000, **request)
    assert findings.total == len(findings.found)
    return sorted(found.record.key.id for found in findings.found)


def files(directory):
    return {file.name for file in search_folder(directory).iterdir()}


@pytest.fixture
def small_updates(monkeypatch):
    monkeypatch.setattr(updates, "_UPDATE_RECORDS", 3)
    monkeypatch.setattr(updates, "_COMMIT_RECORDS", 6)


def test_it_follows_random_adds_updates_deletes_and_restarts(tmp_path, small_updates):
    dice, held = random.Random(1), {}
    for _ in range(4):
        with Deduplicator(tmp_path, PINNED) as store:
            for _ in range(6):
                changed = {str(dice.randrange(30)): dice.choice(WORDS) for _ in range(8)}
                changed = changed if dice.random() < 0.7 else {}
                store.add([{"id": i, "name": word} for i, word in changed.items()], replace=True)
                held |= changed
                for doomed in dice.sample(sorted(held), min(len(held), dice.randrange(4))):
                    store.delete((DEFAULT_SOURCE, doomed))
                    del held[doomed]
                for word in WORDS if dice.random() < 0.7 else ():
                    assert ids(store, word) == sorted(i for i, own in held.items() if own == word)
    assert held


def test_only_a_search_makes_it_and_retraining_leaves_it_alone(tmp_path):
    with Deduplicator(tmp_path, PINNED) as store:
        store.add([record for record, _ in people(100, 1)])
        assert not search_folder(tmp_path).exists()
        total, before, model = store.find("a").total, files(tmp_path), store.model().version
        store.train()
        store.add([], rules=Rules(threshold=0.9))
        assert store.model().version != model
    with Deduplicator(tmp_path, PINNED) as store:
        assert store.find("a").total == total > 0 and files(tmp_path) == before
    assert search_folder(tmp_path).stat().st_mode & 0o077 == 0


def test_a_purge_leaves_no_word_of_a_deleted_record(tmp_path):
    with Deduplicator(tmp_path, PINNED) as store:
        store.add([{"id": "xylographer", "name": "quidditative"}, {"id": "2", "name": "alpaca"}])
        assert ids(store, "quidditative") == ["xylographer"]
        store.delete((DEFAULT_SOURCE, "xylographer"))
        store.purge()
        assert [entry.name for entry in tmp_path.iterdir()] == ["rocksdb"]
        assert ids(store, "quidditative") == [] and ids(store, "alpaca") == ["2"]


def test_a_dropped_column_finds_nothing_though_older_records_have_it(tmp_path):
    with Deduplicator(tmp_path, PINNED) as store:
        store.add([{"id": "1", "name": "alpaca", "Secret Note": "bittern"}])
        assert ids(store, "bittern") == ["1"]
    dropping = Settings(model=PINNED.model, input=InputSettings(drop=frozenset({"secret_note"})))
    with Deduplicator(tmp_path, dropping) as store:
        assert ids(store, "bittern") == []
        store.add([{"id": "2", "name": "alpaca"}])
    with Deduplicator(tmp_path, PINNED) as store:  # the store remembers it
        assert ids(store, "bittern") == [] and ids(store, "alpaca") == ["1", "2"]


def test_a_tenant_finds_no_other(tmp_path):
    rows = [{"id": t or "none", "name": "alpaca", "Tenant": t} for t in ("north", "south", "")]
    with Deduplicator(tmp_path, PINNED) as store:
        store.add(rows)
        assert len(ids(store, "alpaca")) == 3
        store.add([], rules=Rules(within={"tenant"}))
        assert ids(store, "alpca", within={"TENANT": " North"}) == ["north"]
        assert ids(store, "alpaca", within={"tenant": ""}) == ["none"]
        for name in f"{DEFAULT_SOURCE}:south", "south", store.entity((DEFAULT_SOURCE, "south")).id:
            assert ids(store, name, within={"tenant": "north"}) == []
            assert ids(store, name, within={"tenant": "south"}) == ["south"]
        with pytest.raises(InputError, match="within one value of 'tenant'"):
            store.find("alpaca")


def flip_a_bit(file):
    data = file.read_bytes()
    file.write_bytes(data[:3] + bytes([data[3] ^ 1]) + data[4:])


@pytest.mark.parametrize("pattern", ["meta.json", "*.term", "*.idx", "*.fast"])
@pytest.mark.parametrize("damage", [flip_a_bit, lambda f: f.write_bytes(b""), lambda f: f.unlink()])
def test_a_damaged_index_is_built_again(tmp_path, pattern, damage):
    with Deduplicator(tmp_path, PINNED) as store:
        store.add([{"id": word, "name": f"a {word}"} for word in WORDS])
        store.find("alpaca")
    [file] = search_folder(tmp_path).glob(pattern)
    [segment] = search_folder(tmp_path).glob("*.term")
    damage(file)
    with Deduplicator(tmp_path, PINNED) as store:
        assert ids(store, "a") == WORDS and not segment.exists()


@pytest.mark.parametrize("count", [1, 2, 3])
def test_an_index_of_another_store_is_not_believed(tmp_path, count):
    for names in ["alpaca"] * 2, ["bittern"] * count:
        shutil.rmtree(tmp_path / "rocksdb", ignore_errors=True)
        with Deduplicator(tmp_path, PINNED) as store:
            store.add([{"id": str(n), "name": name} for n, name in enumerate(names)])
            assert len(ids(store, names[0])) == len(names)


def test_an_interrupted_build_is_resumed(tmp_path, small_updates, monkeypatch):
    read, starts = updates._read, []

    def interrupted(store, start, end):
        starts.append(start)
        if len(starts) == 4:
            raise KeyboardInterrupt
        return read(store, start, end)

    monkeypatch.setattr(updates, "_read", interrupted)
    with Deduplicator(tmp_path, PINNED) as store:
        store.add([{"id": str(n), "name": "alpaca"} for n in range(10)])
        with pytest.raises(KeyboardInterrupt):
            store.find("alpaca")
        assert ids(store, "alpaca") == list("0123456789") and starts == [0, 3, 6, 9, 6, 9]
