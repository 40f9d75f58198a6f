"""`backup` and `restore`, and `check` on stores that are damaged in one way each."""

import gzip
import random
import shutil
import subprocess
import sys

import msgspec
import pytest

from stream_er import Deduplicator, Rules
from stream_er.engine import Engine
from stream_er.engine.log import Delete, Judge, Load, Put, Rematch, Switch
from stream_er.queries.consistency import check
from stream_er.records import Judgement, Record
from stream_er.records.record import PackedRecord
from stream_er.settings import Settings
from stream_er.storage import Store, backups, state
from stream_er.storage.store import STORE_FORMAT
from stream_er.synthetic import people

RECORDS = [record for record, _ in people(150, 31)]


def contents(directory):
    with Store(directory, create=False) as store:
        return dict(store.scan(b""))


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """It has merged entities, both kinds of judgement, a gap and a rematch under way."""
    directory = tmp_path_factory.mktemp("sound")
    with Deduplicator(directory) as store:
        store.add(RECORDS)
        groups = [entity.records for entity in store.entities()]
        twins = next(group for group in groups if len(group) == 2)
        first, second, third, *_ = (group[0].key for group in groups if len(group) == 1)
        store.judge(twins[0].key, twins[1].key, "distinct")
        store.judge(first, second, "match")
        store.delete(third)
        store.engine.apply([Switch(rules=Rules(unique_sources=frozenset("x"))), Rematch(100)])
        store.engine.store.commit()
    return directory


@pytest.fixture
def copy(run, sound):
    return shutil.copytree(sound, run.directory / "s")


def test_a_restored_store_is_the_same(run, copy):
    run("backup --state s --out file")
    assert (run.directory / "file").stat().st_mode & 0o077 == 0
    assert "Restored again as it was at 20" in run("restore file --state again").stderr
    assert contents(run.directory / "again") == contents(copy)
    run("check --state again")


def test_a_backup_holds_no_deleted_value(run):
    run("resolve people.csv --state s --out out.csv")
    run("delete people 3 --state s")
    run("backup --state s --out file")
    held = gzip.decompress((run.directory / "file").read_bytes())
    assert b"Harrowgate" in held and b"Quell" not in held


# Each commit adds one item and counts it. A purge deletes the files that a reader was to open.
WRITER = """
import itertools, pathlib
from stream_er.storage import Store

store = Store(pathlib.Path("s"))
for count in itertools.count(1):
    store.staged.update({b"item %d" % count: b"", b"count": b"%d" % count})
    store.commit()
    if count % 25 == 0:
        store.purge()
    if count == 1:
        print(flush=True)
"""


def test_a_store_in_use_is_backed_up_as_of_one_commit(run):
    counts = []
    with subprocess.Popen([sys.executable, "-c", WRITER], stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            while len(counts) < 30 or counts[-1] < 200:
                backups.back_up("s", f"{len(counts)}.backup")
                backups.restore(f"{len(counts)}.backup", str(len(counts)))
                restored = contents(run.directory / str(len(counts)))
                counts.append(int(restored[b"count"]))
                assert sum(key.startswith(b"item") for key in restored) == counts[-1]
                assert writer.poll() is None
        finally:
            writer.kill()
    assert counts == sorted(counts)


def test_nothing_is_replaced(run, copy):
    assert "replaces nothing" in run("backup --state s --out people.csv", status=1).stderr
    run("backup --state s --out file")
    assert "s is not empty" in run("restore file --state s", status=1).stderr
    assert "no store in absent" in run("backup --state absent --out other", status=1).stderr
    assert "no store in absent" in run("check --state absent", status=1).stderr
    assert sorted(path.name for path in run.directory.iterdir()) == ["file", "people.csv", "s"]


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 0xFF]) + data[place + 1 :]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-5],
        lambda data: data[: len(data) // 2],
        lambda data: flipped(data, len(data) // 2),
        lambda data: b"",
        lambda data: b"id,name",
        lambda data: gzip.compress(b"id,name"),
    ],
)
def test_a_damaged_backup_restores_nothing(run, copy, spoil):
    run("backup --state s --out file")
    (run.directory / "bad").write_bytes(spoil((run.directory / "file").read_bytes()))
    assert "bad is damaged" in run("restore bad --state again", status=1).stderr
    assert not any(run.directory.glob("again/*"))


@pytest.mark.parametrize("name", ["BACKUP_FORMAT", "STORE_FORMAT"])
def test_a_newer_backup_is_refused(run, copy, monkeypatch, name):
    with monkeypatch.context() as later:
        later.setattr(backups, name, 99)
        run("backup --state s --out file")
    assert "upgrade stream-er" in run("restore file --state again", status=1).stderr


@pytest.mark.parametrize("line", ["check", "backup --out file", "export --out -"])
def test_a_newer_store_is_refused(run, copy, line):
    with Store(copy) as store:
        store.staged[b"\x00format"] = b"%d" % (STORE_FORMAT + 1)
        store.commit()
    [said] = run(f"{line} --state s", status=1).output.splitlines()
    assert f"has format {STORE_FORMAT + 1}" in said and "upgrade stream-er" in said


def test_check_changes_nothing_and_needs_no_lock(run, copy):
    with Store(copy):
        before = {path: path.read_bytes() for path in copy.glob("*/*") if path.name != "LOG"}
        assert "Found no damage" in run("check --state s").stderr
        assert {path: path.read_bytes() for path in before} == before


def test_whatever_the_engine_commits_is_sound(tmp_path):
    dice = random.Random(5)

    def entry():
        one, other = dice.sample(RECORDS, 2)
        label = dice.choice(["match", "distinct", None])
        rules = Rules(unique_sources=frozenset(dice.sample([one.key.source, "other"], 1)))
        packed = PackedRecord(one.key, msgspec.Raw(msgspec.msgpack.encode(one.values)))
        entries = [Put(one), Load(packed), Put(Record(one.key, other.values)), Delete(one.key)]
        entries += [Judge(Judgement(one.key, other.key, label)), Rematch(20), Switch(rules=rules)]
        return dice.choices(entries, [20, 10, 8, 4, 10, 5, 1])[0]

    with Store(tmp_path) as store:
        engine = Engine(store, Settings())
        for _ in range(25):
            engine.apply([entry() for _ in range(dice.randrange(60))])
            store.commit()
            assert check(tmp_path) == []


def key_of(store, prefix, place=0):
    return list(store.scan(prefix))[place][0]


def lose(prefix, place=0):
    return lambda store: store.staged.update({key_of(store, prefix, place): None})


def overwrite(prefix, change, place=0):
    def spoil(store):
        key = key_of(store, prefix, place)
        store.staged[key] = change(store.get(key))

    return spoil


def in_header(**changes):
    def spoil(store):
        header = state.read_header(store)
        for name, change in changes.items():
            setattr(header, name, getattr(header, name) + change)
        state.write_header(store, header)

    return spoil


def repeat_a_record(store):
    overwrite(state.RECORDS, lambda _: store.get(key_of(store, state.RECORDS, 1)))(store)


def move_to_entity(label, entity_of):
    """Gives one side of the judgement with this label the entity that `entity_of` picks."""

    def spoil(store):
        engine = Engine(store, Settings())
        [item] = (item for item in engine.judgements if item.label == label)
        left, right = map(engine.catalog.row_of, (item.left, item.right))
        entity = int(entity_of(engine.resolver.entities, right))
        key = state.numbered(state.PAIRS, engine.catalog.serial_at(left))
        store.staged[key] = (entity * 2).to_bytes(8, "little") + store.get(key)[8:]

    return spoil


def retire(entity, successor):
    key = state.numbered(state.SUCCESSORS, entity)
    return lambda store: store.staged.update({key: successor.to_bytes(8)})


def judge_behind_its_back(store):
    judgement = state.StoredJudgement(RECORDS[0].key, RECORDS[99].key, "match")
    store.staged[state.judgement_key(judgement)] = state.encode(judgement)


DAMAGE = {
    "header is missing": lose(b"h"),
    "a value is malformed": overwrite(state.RECORDS, lambda data: data[:-12]),
    "has lost the model": lose(b"b"),
    "checksum does not match": overwrite(b"b", lambda data: flipped(data, 100)),
    "missing parts of the rematch: 1": lose(state.REMATCHED),
    "holds 148 records, and its header says 149": lose(state.RECORDS, 7),
    "pairs with no matched record: 1": lose(state.RECORDS, -1),
    "repeated records: 1": repeat_a_record,
    "records newer than the header": in_header(next_serial=-9),
    "matched records with no entity: 1": lose(state.PAIRS, 7),
    "pairs are malformed": overwrite(state.PAIRS, lambda data: data[:-1]),
    "name no earlier record: 1": overwrite(state.PAIRS, lambda data: data + b"\x7f" * 16),
    "entity ids that were never given out": in_header(last_entity=-9),
    "records are not linked: 1": move_to_entity("distinct", lambda ids, row: ids[row]),
    "entities go against: 1": move_to_entity("distinct", lambda ids, row: ids[row]),
    "matches between entities: 1": move_to_entity("match", lambda ids, row: ids.max()),
    "retired entities that have records: 1": retire(1, 2),
    "lead nowhere: 1": retire(5, 5),
    "the store has lost: 1": lose(state.JUDGEMENTS),
    "the pairs do not know: 1": judge_behind_its_back,
}


@pytest.mark.parametrize("problem", DAMAGE)
def test_check_finds_contradictions(run, copy, problem):
    with Store(copy) as store:
        DAMAGE[problem](store)
        store.commit()
    result = run("check --state s", status=1)
    assert problem in result.stdout and "s is damaged" in result.stderr


@pytest.mark.parametrize("pattern", ["*.sst", "*.log", "MANIFEST-*"])
def test_a_flipped_byte_fails_the_check_and_the_backup(run, copy, pattern):
    with Store(copy) as store:
        store.purge()
        for number in range(2000):  # these stay in the write-ahead log
            store.staged[b"\x02%d" % number] = bytes(100)
            if number % 100 == 0:
                store.commit()
        shutil.copytree(copy, run.directory / "crashed")
    file = max(run.directory.glob(f"crashed/*/{pattern}"), key=lambda path: path.stat().st_size)
    run("check --state crashed")
    file.write_bytes(flipped(file.read_bytes(), file.stat().st_size // 2))
    assert "orruption" in run("check --state crashed", status=1).stdout
    assert "orruption" in run("backup --state crashed --out file", status=1).stderr
    assert not (run.directory / "file").exists()
