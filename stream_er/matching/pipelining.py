"""Using a second core: kernels free the GIL, so they can run while Python prepares their input."""

import sys
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MOST_WAITING = 4
# Between kernels the thread needs the GIL for an instant, and by default would wait 5 ms for it.
_SWITCH_SECONDS = 0.0001


class _Spent(threading.local):
    behind = 0.0  # CPU seconds of the threads that have worked for this one


_spent = _Spent()


def cpu_seconds() -> float:
    """This thread's CPU time, with that of the work done behind it."""
    return time.thread_time() + _spent.behind


def map_behind(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """Work through `items` in order on another thread, while this one produces them."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:
        return list(map(work, first))
    usual = sys.getswitchinterval()
    sys.setswitchinterval(min(usual, _SWITCH_SECONDS))
    try:
        with ThreadPoolExecutor(1) as behind:
            jobs: list[Future[_Result]] = []
            for item in chain(first, items):
                jobs.append(behind.submit(work, item))
                if len(jobs) > _MOST_WAITING:
                    jobs[-1 - _MOST_WAITING].result()
            _spent.behind += behind.submit(time.thread_time).result()
            return [job.result() for job in jobs]
    finally:
        sys.setswitchinterval(usual)
