"""After an upgrade, no kernel runs code that the package no longer has."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import stream_er

MODULES = {
    "constants": "STEP = 1",
    "unrelated": "",
    "inner": """
from typing import NamedTuple
from stream_er import (
    constants,
)
from stream_er.kernels import leaf
class Box(NamedTuple):
    number: int
@leaf
def step(number):
    return number + constants.STEP
""",
    "outer": """
from stream_er.inner import step
from stream_er.kernels import kernel
@kernel
def run(box):
    return step(box.number)
""",
}
SCRIPT = """
from stream_er import inner, outer
box = next(kind for kind in vars(inner).values() if hasattr(kind, "_fields"))
print(outer.run(box(10)), "cached" if outer.run.stats.cache_hits else "compiled")
"""


def test_a_kernel_is_compiled_again_exactly_when_what_it_imports_changes(tmp_path):
    package = tmp_path / "stream_er"
    package.mkdir()
    for source in Path(stream_er.__file__).parent.glob("kernel*.py"):
        shutil.copy(source, package)
    for name, source in {"__init__": "", **MODULES}.items():
        (package / f"{name}.py").write_text(source)

    def run_after_editing(name, old, new):
        file = package / f"{name}.py"
        file.write_text(file.read_text().replace(old, new))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert run_after_editing("unrelated", "", "") == "11 compiled"
    assert run_after_editing("unrelated", "", "OTHER = 2") == "11 cached"
    assert run_after_editing("constants", "1", "2") == "12 compiled"
    assert run_after_editing("inner", "number +", "number *") == "20 compiled"
    assert run_after_editing("inner", "Box", "Crate") == "20 compiled"
    assert len(list((tmp_path / "cache").rglob("outer.run-*.nbi"))) == 1
