"""CPU time, wall time and peak memory on Linux. The peers import this too, so it needs nothing."""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_SAMPLE_SECONDS = 0.1
_LIBC = ctypes.CDLL(None)


@dataclass
class Cost:
    cpu: float = 0.0
    wall: float = 0.0
    peak_bytes: int = 0

    def __str__(self) -> str:
        return f"{self.cpu:.2f} CPU-s, {self.wall:.2f} s, {self.peak_bytes / 1e9:.2f} GB"


@dataclass
class Finished:
    cost: Cost
    output: str
    first_output_seconds: float


def family(pid: int) -> list[int]:
    """A process and its living descendants."""
    children, members = defaultdict(list), [pid]
    for other in (int(path.name) for path in Path("/proc").glob("[0-9]*")):
        with suppress(OSError):
            children[int(_stat(other)[1])].append(other)
    for member in members:
        members += children[member]
    return members


def _stat(pid: int) -> list[bytes]:
    """The fields that follow the process's name."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()


def cpu_seconds(pid: int) -> float:
    """Of a process and its descendants, living or waited for."""
    total, clock = 0.0, ctypes.c_int()
    for member in family(pid):
        with suppress(OSError):
            stat = _stat(member)
            # Its own time comes from its clock, since ticks are too coarse for one request.
            if _LIBC.clock_getcpuclockid(member, ctypes.byref(clock)) == 0:
                waited_for = (int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK")
                total += time.clock_gettime(clock.value) + waited_for
    return total


def peak_bytes(pid: int) -> int:
    """The most that one of the family has held, or what all hold now with shared pages once.

    `ru_maxrss` would not do: it does not add processes up, and a child inherits its parent's.
    """
    members = family(pid)
    alone = max(_memory(member, "status", "VmHWM") for member in members)
    if len(members) == 1:
        return alone
    return max(alone, sum(_memory(member, "smaps_rollup", "Pss") for member in members))


def _memory(pid: int, file: str, name: str) -> int:
    with suppress(OSError):
        if found := re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M):
            return int(found[1]) * 1024
    return 0  # it has just ended


@contextmanager
def measured(pid: int | None = None) -> Iterator[Cost]:
    """What a running process, by default this one, spends in the block. The peak is its life's."""
    cost, pid = Cost(), pid or os.getpid()
    cpu, started = cpu_seconds(pid), time.perf_counter()
    yield cost
    cost.wall = time.perf_counter() - started
    looking = time.thread_time()
    cost.cpu = cpu_seconds(pid) - cpu
    if pid == os.getpid():  # finding descendants takes a millisecond, which is not the block's
        cost.cpu = max(cost.cpu - (time.thread_time() - looking), 1e-6)
    cost.peak_bytes = peak_bytes(pid)


def seconds_of(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def percentile(values: Iterable[float], percent: int) -> float:
    ordered = sorted(values)
    return ordered[min(len(ordered) - 1, len(ordered) * percent // 100)]


def run(module: str, *arguments: object, python: str | Path = sys.executable) -> Finished:
    """Run a module to its end. Its cost takes in start-up, and any processes that it starts."""
    command, cost, ended = [python, "-m", module, *map(str, arguments)], Cost(), threading.Event()

    def watch() -> None:
        while not ended.wait(_SAMPLE_SECONDS if cost.peak_bytes else 0.01):
            cost.cpu = max(cost.cpu, cpu_seconds(process.pid))
            cost.peak_bytes = max(cost.peak_bytes, peak_bytes(process.pid))

    started = time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command, cwd=ROOT, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE, stderr=errors
        ) as process,
    ):
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        output = process.stdout.read(1)
        first_output_seconds = time.perf_counter() - started
        output += process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        cost.wall = time.perf_counter() - started
        ended.set()
        watcher.join()
        if status:
            errors.seek(0)
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
    # The samples also saw any descendant that nothing waited for.
    cost.cpu = max(cost.cpu, usage.ru_utime + usage.ru_stime)
    return Finished(cost, output.decode(), first_output_seconds)


def stream_er(*arguments: object) -> Finished:
    return run("stream_er", *arguments)


def machine() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{name[1] if name else os.uname().machine}, {len(os.sched_getaffinity(0))} cores, "
        f"Python {sys.version.split()[0]}, load {os.getloadavg()[0]:.1f}"
    )
