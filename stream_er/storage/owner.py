"""Where the service that holds a store can be reached, for commands that find the store in use."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NOTE = "stream-er.url"


@contextmanager
def announcing(directory: Path, url: str) -> Iterator[None]:
    """`url` is the one that the service listens at, so its host may stand for every address."""
    with suppress(OSError):  # a full disk should not keep it from serving
        local = url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
        (directory / _NOTE).write_text(local, "utf-8")
    try:
        yield
    finally:
        forget_owner(directory)


def owner_url(directory: Path) -> str | None:
    """Believe it only while the store is in use, since a crash leaves it behind."""
    with suppress(FileNotFoundError):
        return (directory / _NOTE).read_text("utf-8")
    return None


def forget_owner(directory: Path) -> None:
    (directory / _NOTE).unlink(missing_ok=True)
