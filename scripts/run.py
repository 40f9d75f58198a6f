"""Set up a virtual environment in this checkout, and run the demo or the tests in it.

Usage: python3 scripts/run.py demo|test|test-all [ARGUMENTS...]

It needs only Python 3.11 or later. Other arguments go to `stream-er demo` or to pytest.
`test-all` also installs PyTorch, which is 5 GB on Linux, so that no training test is skipped.
"""

import hashlib
import os
import subprocess
import sys
import venv
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"
COMMANDS = {
    "demo": (".", ["stream_er", "demo"]),
    "test": (".[dev]", ["pytest"]),
    "test-all": (".[dev,siamese]", ["pytest"]),
}


def digest_of(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]


def install(target: str) -> None:
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    wanted = digest_of([ROOT / "pyproject.toml", ROOT / "constraints.txt"])
    stamp = ENVIRONMENT / f"installed-{wanted}{target}"
    if not stamp.exists():
        print("Installing into .venv; this takes a minute.", flush=True)
        pip = [PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "-c", "constraints.txt"]
        if subprocess.run([*pip, "-e", target], cwd=ROOT).returncode:
            sys.exit("The installation failed.")
        stamp.touch()


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("stream-er needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    target, module = COMMANDS[sys.argv[1]]
    install(target)
    sys.exit(subprocess.run([PYTHON, "-m", *module, *sys.argv[2:]], cwd=ROOT).returncode)


if __name__ == "__main__":
    main()
