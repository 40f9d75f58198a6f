"""A write that fails gets one line, and loses nothing."""

import json
import resource
import signal
from contextlib import contextmanager

import pytest

from stream_er import Deduplicator
from stream_er.errors import StoreError
from stream_er.settings.sections import ModelSettings, Settings
from stream_er.storage import Store
from stream_er.storage.search_folder import search_folder

RESOLVE = "resolve people.csv --state s --out out.csv"


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


def events(run, name):
    lines = (run.directory / name).read_text().split()
    return [json.loads(line) for line in lines]


@pytest.fixture
def expected(run):
    run("resolve people.csv --state whole --out out.csv --events whole.jsonl")
    assert len(events(run, "whole.jsonl")) > 3
    return events(run, "whole.jsonl")


def test_events_that_found_no_room_come_with_the_next_run(run, expected):
    assert "No space left" in run(f"{RESOLVE} --events /dev/full", status=1).stderr
    run(f"{RESOLVE} --events events.jsonl")
    assert events(run, "events.jsonl") == expected


def test_half_written_events_are_taken_back(run, expected):
    size = 20 << 20  # more than any file of the store takes
    (run.directory / "events.jsonl").write_text("\n" * size)
    with files_limited_to(size + 150):
        assert "events.jsonl" in run(f"{RESOLVE} --events events.jsonl", status=1).stderr
    run(f"{RESOLVE} --events events.jsonl")
    assert events(run, "events.jsonl") == expected


@pytest.mark.parametrize("failure", [StoreError, KeyboardInterrupt])
@pytest.mark.parametrize("next_run", [RESOLVE, "export --state s --out out.csv"])
def test_events_whose_change_was_not_committed_are_taken_back(
    run, expected, monkeypatch, failure, next_run
):
    commit = Store.commit

    def failing(store):
        if (file := run.directory / "events.jsonl").exists() and file.stat().st_size:
            raise failure("stopped")
        commit(store)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "commit", failing)
        run(f"{RESOLVE} --events events.jsonl", status=1)
    run(f"{next_run} --events events.jsonl")
    assert events(run, "events.jsonl") == expected


@pytest.mark.parametrize("command", ["export", "export --golden", "review export"])
def test_a_failed_export_names_the_file(run, command):
    run(RESOLVE)
    said = run(f"{command} --state s --out /dev/full", status=1).stderr
    assert said == "Error: /dev/full: No space left on device\n"


def test_a_search_index_that_found_no_room_is_removed_and_made_later(tmp_path):
    with Deduplicator(tmp_path, Settings(model=ModelSettings(pinned=True))) as store:
        store.add([{"id": n, "name": f"alpaca {n**9}"} for n in range(500)])
        with files_limited_to(3000), pytest.raises(StoreError, match="search index"):
            store.find("alpaca")
        assert not search_folder(tmp_path).exists()
        assert store.find("alpaca").total == 500
