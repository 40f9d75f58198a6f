"""The operations in the order in which they run, and the timing of one."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.measuring import measured, percentile, seconds_of
from benchmarks.wide.case import MOST_BATCHES, MOST_CALLS

# An operation is not called again once it has had both.
_ENOUGH_CALLS, _ENOUGH_SECONDS = 5, 0.3


class Operation(NamedTuple):
    most_calls: int = MOST_CALLS
    is_whole_store: bool = False  # so that its growth is judged per record


_WHOLE_STORE = Operation(1, is_whole_store=True)
OPERATIONS = {
    **dict.fromkeys(("search", "find", "entity", "entity by id", "explain"), Operation()),
    **dict.fromkeys(("questions", "overview", "models"), Operation()),
    **dict.fromkeys(("export", "golden export"), _WHOLE_STORE),
    **dict.fromkeys(("add", "update", "judge", "delete"), Operation()),
    "add batch": Operation(MOST_BATCHES),
    # A model that is promoted rematches the store, as does going back to the one before it.
    **dict.fromkeys(("retrain", "rematch"), _WHOLE_STORE),
}


class Timing(NamedTuple):
    """Seconds for one call. The first is apart if there are more, as it may fill a cache."""

    cpu: float  # the mean
    median: float
    first: float


def time_calls(call: Callable[[int], object], most_calls: int, pid: int) -> Timing:
    with measured(pid) as cost:
        first = seconds_of(call, 0)
    if most_calls == 1:
        return Timing(cost.cpu, first, first)
    seconds = []
    with measured(pid) as cost:
        for number in range(1, most_calls):
            seconds.append(seconds_of(call, number))
            if number >= _ENOUGH_CALLS and sum(seconds) >= _ENOUGH_SECONDS:
                break
    return Timing(cost.cpu / len(seconds), percentile(seconds, 50), first)
