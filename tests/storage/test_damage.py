"""A store whose files are damaged is refused and left as it is. One that only crashed recovers."""

import random
import shutil
import subprocess
import sys

import pytest

from stream_er.errors import StoreError
from stream_er.queries.consistency import check
from stream_er.storage import Store, backups, rocksdb

COMMITS = 100


def commit(store, numbers, size=100):
    for number in numbers:
        store.staged[b"\x02%04d" % number] = random.Random(number).randbytes(size)
        store.commit()


def count(directory):
    with Store(directory) as store:
        return sum(1 for _ in store.scan(b"\x02"))


def files(directory):
    return {path.name: path.read_bytes() for path in directory.glob("rocksdb/*")}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """The commits are in two table files, or half in a table file and half in the log."""
    folder = tmp_path_factory.mktemp("originals")
    with Store(folder / "closed") as store:
        commit(store, range(COMMITS // 2))
    with Store(folder / "closed") as store:
        commit(store, range(COMMITS // 2, COMMITS))
        shutil.copytree(folder / "closed", folder / "crashed")
    with Store(folder / "crashed after a flush") as store:
        commit(store, range(COMMITS // 2))
        store._db.flush()
        commit(store, range(COMMITS // 2, COMMITS))
        shutil.copytree(store.directory, folder / "flushed")
    return folder


@pytest.fixture(params=["this release", "0.1.0"])
def copy(request, originals, tmp_path):
    def make(state):
        ignored = shutil.ignore_patterns("COMMITTED") if request.param == "0.1.0" else None
        return shutil.copytree(originals / state, tmp_path / "store", ignore=ignored)

    return make


def largest(directory, pattern):
    return max(directory.glob(f"rocksdb/{pattern}"), key=lambda path: path.stat().st_size)


def remove(file):
    file.unlink()


def edited(change):
    return lambda file: file.write_bytes(change(file.read_bytes()))


def flip(data, place, bit=0):
    return data[:place] + bytes([data[place] ^ 1 << bit]) + data[place + 1 :]


def assert_refused(directory):
    before = files(directory)
    for _ in range(2):
        with pytest.raises(StoreError, match="damaged"):
            Store(directory).close()
    assert check(directory)
    with pytest.raises(StoreError, match="damaged"):
        backups.back_up(directory, directory / "backup")
    assert files(directory) == before


DAMAGE = {
    "no CURRENT": ("closed", "CURRENT", remove),
    "empty CURRENT": ("closed", "CURRENT", edited(lambda data: b"")),
    "no manifest": ("closed", "MANIFEST-*", remove),
    "cut manifest": ("closed", "MANIFEST-*", edited(lambda data: data[:-40])),
    "cut manifest, whole log": ("flushed", "MANIFEST-*", edited(lambda data: data[:-40])),
    "bit in the manifest": ("closed", "MANIFEST-*", edited(lambda data: flip(data, 50))),
    "no table": ("closed", "*.sst", remove),
    "cut table": ("closed", "*.sst", edited(lambda data: data[:-40])),
    "bit in a table": ("crashed", "*.sst", edited(lambda data: flip(data, 4500))),
    "no log": ("crashed", "*.log", remove),
    "bit in the log": ("crashed", "*.log", edited(lambda data: flip(data, 1100))),
    "bit in the last commit": ("crashed", "*.log", edited(lambda d: flip(d, len(d) - 9))),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_refused_and_left_untouched(copy, name):
    state, pattern, spoil = DAMAGE[name]
    directory = copy(state)
    spoil(largest(directory, pattern))
    assert_refused(directory)


def test_files_known_to_be_sound_are_not_read_key_by_key(originals, tmp_path, monkeypatch):
    directory = shutil.copytree(originals / "closed", tmp_path / "store")
    readings, write = [], rocksdb.write_sound
    monkeypatch.setattr(rocksdb, "write_sound", lambda *given: readings.append(write(*given)))
    assert (count(directory), len(readings)) == (COMMITS, 0)
    (directory / "rocksdb" / "SOUND").write_bytes(b"{")
    assert (count(directory), count(directory), len(readings)) == (COMMITS, COMMITS, 1)
    edited(lambda data: flip(data, 4500))(largest(directory, "*.sst"))
    assert_refused(directory)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: flip(data, 5, bit=6),  # the first record now seems to run past the end
        lambda data: bytes(len(data)),
    ],
)
def test_damage_that_looks_like_a_torn_write_is_refused(originals, tmp_path, change):
    directory = shutil.copytree(originals / "crashed", tmp_path / "store")
    edited(change)(largest(directory, "*.log"))
    assert_refused(directory)


@pytest.mark.parametrize("state", ["closed", "crashed", "flushed"])
def test_no_damage_to_one_file_loses_more_than_a_torn_write(originals, tmp_path, state):
    dice, refusals = random.Random(1), 0
    names = sorted(name for name, data in files(originals / state).items() if data)
    for trial, name in enumerate(name for name in names * 6 if not name.startswith("LOG")):
        directory = shutil.copytree(originals / state, tmp_path / str(trial))
        file = directory / "rocksdb" / name
        place = dice.randrange(file.stat().st_size)
        cut, flipped = file.read_bytes()[:place], flip(file.read_bytes(), place, dice.randrange(8))
        file.write_bytes(dice.choice([cut, flipped]))
        try:
            assert count(directory) >= COMMITS - name.endswith(".log"), (name, place)
        except StoreError:
            refusals += 1
    assert refusals >= 15


@pytest.mark.parametrize("cut", [1, 60, 125])
def test_a_torn_last_write_recovers(copy, cut):
    directory = copy("crashed")
    edited(lambda data: data[:-cut])(largest(directory, "*.log"))
    assert check(directory) == []
    assert count(directory) == count(directory) == COMMITS - 1


def test_wrong_bytes_after_the_last_commit_are_a_torn_write(originals, tmp_path):
    directory = shutil.copytree(originals / "crashed", tmp_path / "store")
    edited(lambda data: data + data[:20] + bytes(200))(largest(directory, "*.log"))
    assert check(directory) == [] and count(directory) == COMMITS


@pytest.mark.parametrize("kept", [slice(None), slice(2000)])
def test_a_crash_during_a_flush_recovers(copy, originals, kept):
    directory = copy("crashed")
    table = max((originals / "closed").glob("rocksdb/*.sst"))
    (directory / "rocksdb" / table.name).write_bytes(table.read_bytes()[kept])
    assert check(directory) == [] and count(directory) == COMMITS


# A limit on the size of a file makes writes fail as a full disk does.
WITHOUT_ROOM = """
import pathlib, resource, sys
from stream_er.errors import StoreError
from stream_er.storage import Store, backups

with Store(pathlib.Path("s")) as store:
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
    try:
        exec(sys.argv[1])
    except StoreError as error:
        print(error)
"""


@pytest.mark.parametrize(
    ("action", "said"),
    [
        ("store.purge()", "deleted values are still on disk"),
        ("backups.back_up('s', 'file')", "cannot write the backup file: File too large"),
        ("store.staged[b'\\2x'] = bytes(300_000); store.commit()", "cannot write to the store"),
    ],
)
def test_a_write_that_fails_is_an_error_and_harms_nothing(tmp_path, action, said):
    with Store(tmp_path / "s") as store:
        commit(store, range(COMMITS), size=5000)
    with Store(tmp_path / "s") as store:
        store.staged[b"\x020000"] = None
        store.commit()
    command = [sys.executable, "-c", WITHOUT_ROOM, action]
    assert said in subprocess.check_output(command, cwd=tmp_path, text=True)
    assert [path.name for path in tmp_path.iterdir()] == ["s"]
    assert count(tmp_path / "s") == COMMITS - 1
