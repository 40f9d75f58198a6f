"""A cache of compiled kernels that notices a change in any code that they were compiled from.

numba looks only at a kernel's own file. But the machine code also holds the kernels that it calls
and the constants that it reads, so after an upgrade numba would go on running their old versions.
Here, a cache file is named after the kernel's module and all the modules that it imports from
this package, directly or not.
"""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache

_ROOT = Path(__file__).parent.parent
# Kernels see only what is imported at the top of a module. Parsing would slow every start.
_IMPORT = re.compile(r"^(?:from|import) (stream_er[\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)


@cache
def _read(file: Path) -> tuple[bytes, frozenset[Path]]:
    """A module's digest, and the files that it imports."""
    source = file.read_bytes()
    modules = []
    for module, names in _IMPORT.findall(source.decode()):
        modules += [module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))]
    return hashlib.sha256(source).digest(), frozenset(filter(None, map(_file_of, modules)))


@cache
def _file_of(module: str) -> Path | None:
    stem = _ROOT.joinpath(*module.split("."))
    return next(filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))), None)


@cache
def _digest_with_imports(file: Path) -> str:
    reached, waiting = {file}, [file]
    while waiting:
        imported = _read(waiting.pop())[1] - reached
        reached |= imported
        waiting += imported
    return hashlib.sha256(b"".join(sorted(_read(each)[0] for each in reached))).hexdigest()[:16]


class _Naming(CompileResultCacheImpl):
    """The digest goes in the name, so a stale file is never opened: it may name a class that
    has since moved, and numba would fail on that before it compared any stamp."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.digest = _digest_with_imports(Path(function.__code__.co_filename))
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        self.kernel_name = fullname
        usual = super().get_filename_base(fullname, abiflags)
        return f"{usual}.{self.digest}"


class KernelCache(FunctionCache):
    """Saving a kernel deletes its stale files."""

    _impl_class = _Naming

    def save_overload(self, sig: Any, data: Any) -> None:
        super().save_overload(sig, data)
        for file in Path(self.cache_path).glob(f"{self._impl.kernel_name}-*.nb[ic]"):
            if self._impl.digest not in file.name:
                file.unlink(missing_ok=True)
