"""The processes of a run: the workers and the retrainer, restarted when they exit."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_STOP_SECONDS = 120


class Member:
    """A worker or the retrainer. All of its runs write to one log."""

    def __init__(
        self, command: str, state: Path, settings: dict[str, object], without: Sequence[str]
    ) -> None:
        self.state, self.log = state, state.with_suffix(".log")
        self.exits: list[str] = []  # the last words of each run that ended by itself
        module = ["benchmarks.faults.launcher", ",".join(without)] if without else ["stream_er"]
        self._command = [sys.executable, "-m", *module, command, f"--state={state}"]
        self._env = {key: text for key, text in os.environ.items() if "STREAM_ER_" not in key}
        self._env |= {f"STREAM_ER_{key.upper()}": str(value) for key, value in settings.items()}
        self._turn = threading.Lock()
        self._is_wanted = True
        self._start()

    @property
    def is_serving(self) -> bool:
        return self.process.poll() is None and any("INFO Serving" in line for line in self._lines)

    @property
    def resolves(self) -> bool:
        news = [line for line in self._lines if "Duties: " in line or "Joining again" in line]
        return self.process.poll() is None and "Duties: resolver" in "".join(news[-1:])

    def revive(self) -> None:
        with self._turn:
            if self._is_wanted and self.process.poll() is not None:
                self._copier.join()
                self.exits.append("".join(self._lines[-1:]).strip())
                self._start()

    @contextmanager
    def ended(self, by: int = signal.SIGKILL) -> Iterator[None]:
        """It stays down for the length of the block."""
        with self._turn:
            self.process.send_signal(by)
            self.process.wait(_STOP_SECONDS)
            yield
            self._start()

    def wipe(self) -> None:
        shutil.rmtree(self.state, ignore_errors=True)

    def retire(self) -> subprocess.Popen[str]:
        """Its last process, which is not started again."""
        with self._turn:
            self._is_wanted = False
            return self.process

    def _start(self) -> None:
        # Through a pipe, so that it can still say why when its disk writes fail.
        self.process = subprocess.Popen(
            self._command, env=self._env, cwd=_ROOT, stderr=subprocess.PIPE, text=True
        )
        self._lines: list[str] = []
        self._copier = threading.Thread(target=self._copy, args=(self.process, self._lines))
        self._copier.start()

    def _copy(self, process: subprocess.Popen[str], lines: list[str]) -> None:
        with process.stderr, self.log.open("a", buffering=1) as log:
            log.write(f"--- process {process.pid}\n")
            for line in process.stderr:
                lines.append(line)
                log.write(line)


@contextmanager
def supervised(members: Sequence[Member]) -> Iterator[None]:
    ending = threading.Event()

    def supervise() -> None:
        while not ending.wait(0.5):
            for member in members:
                member.revive()

    threading.Thread(target=supervise).start()
    try:
        yield
    finally:
        ending.set()
        for member in members:
            member.retire().kill()
            member.process.wait()
