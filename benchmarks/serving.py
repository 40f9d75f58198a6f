"""`serve` in another process, and what its requests cost."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.measuring import cpu_seconds, percentile
from tests.web.harness import Client


@contextmanager
def serving(state: Path) -> Iterator[tuple[Client, int]]:
    """Gives a client, and the server's process id."""
    command = [sys.executable, "-m", "stream_er", "serve", "--state", state, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(word for line in server.stderr for word in line.split() if "http://" in word)
            yield Client(url), server.pid
        finally:
            server.terminate()


class Requests:
    """Each one's time at the client, and the CPU time that the server and its child spend."""

    def __init__(self, api: Client, pid: int) -> None:
        self._api, self._pid = api, pid
        self._costs: list[tuple[float, float]] = []

    def __len__(self) -> int:
        return len(self._costs)

    def get(self, path: str) -> Any:
        return self._timed(lambda: self._api.get(path))

    def post(self, path: str, **body: Any) -> Any:
        return self._timed(lambda: self._api.post(path, **body))

    def _timed(self, request: Callable[[], Any]) -> Any:
        cpu, started = cpu_seconds(self._pid), time.perf_counter()
        answer = request()
        self._costs.append((time.perf_counter() - started, cpu_seconds(self._pid) - cpu))
        return answer

    def report(self, what: str) -> None:
        wall, cpu = (
            " / ".join(f"{1000 * percentile(costs, percent):.1f}" for percent in (50, 99))
            for costs in zip(*self._costs, strict=True)
        )
        print(f"{what}, {len(self):,} times: median / 99% {wall} ms, {cpu} CPU-ms", flush=True)
        self._costs.clear()
