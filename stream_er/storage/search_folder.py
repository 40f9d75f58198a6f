"""Where the search index lies. It holds the records' words, so a purge removes it."""

import shutil
from contextlib import suppress
from pathlib import Path

from stream_er.errors import StoreError


def search_folder(directory: Path) -> Path:
    return directory / "search-index"


def remove_search_folder(directory: Path) -> None:
    """It is renamed first, so that a process which is writing to it can add no more files."""
    folder = search_folder(directory)
    doomed = folder.with_suffix(".removed")
    try:
        with suppress(FileNotFoundError):  # a crash may have left one
            shutil.rmtree(doomed)
        with suppress(FileNotFoundError):
            folder.rename(doomed)
            shutil.rmtree(doomed)
    except OSError as error:
        raise StoreError(f"cannot remove the search index {folder}: {error}") from error
