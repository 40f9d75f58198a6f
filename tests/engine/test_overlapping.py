import sys
import time

import numpy as np
import pytest

from stream_er import Deduplicator
from stream_er.matching import Model
from stream_er.matching.matcher import Matcher
from stream_er.matching.pipelining import cpu_seconds, map_behind
from stream_er.records import Rules
from stream_er.settings import Settings
from stream_er.synthetic import people


def test_parts_on_two_threads_give_the_pairs_of_one_part():
    records, model = [record for record, _ in people(1200, 3)], Model.starter()
    whole = Matcher(model, Rules()).add([records])
    parts = (records[start : start + 70] for start in range(0, len(records), 70))
    assert len(whole) and np.array_equal(Matcher(model, Rules(), len(records)).add(parts), whole)


def test_a_failure_behind_reaches_the_caller_and_leaves_python_as_it_was():
    usual = sys.getswitchinterval()
    with pytest.raises(ZeroDivisionError):
        map_behind(lambda number: 1 / number, range(-20, 20))
    assert sys.getswitchinterval() == pytest.approx(usual)


def test_cpu_time_includes_the_work_behind():
    def spend(_):
        started = time.thread_time()
        sum(range(200_000))
        return time.thread_time() - started

    before = cpu_seconds()
    spent = sum(map_behind(spend, range(5)))
    assert cpu_seconds() - before >= spent > 0


def test_event_ids_do_not_depend_on_whether_anybody_listened(tmp_path):
    rows = (f"{n},person {n // 2} of {n // 2 * 7919},{n // 2}@example.org" for n in range(300))
    (tmp_path / "in.csv").write_text("\n".join(["id,name,email", *rows]))
    heard, last = [], []
    for name, listener in ("quiet", None), ("heard", heard.extend):
        with Deduplicator(tmp_path / name, Settings(), on_events=listener) as store:
            store.add_files(tmp_path / "in.csv")
            last.append(store.delete(("in", 0)))
    assert last[0] and last[0] == last[1]
    assert [event.event_id for event in heard] == list(range(1, len(heard) + 1))
