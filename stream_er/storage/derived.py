"""Folders of data that is made from the records. They hold their words, so a purge removes them."""

import shutil
from contextlib import suppress
from pathlib import Path

from stream_er.errors import StoreError


def remove_folder(folder: Path) -> None:
    """It is renamed first, so that a process which is writing to it can add no more files."""
    doomed = folder.with_suffix(".removed")
    try:
        with suppress(FileNotFoundError):  # a crash may have left one
            shutil.rmtree(doomed)
        with suppress(FileNotFoundError):
            folder.rename(doomed)
            shutil.rmtree(doomed)
    except OSError as error:
        raise StoreError(f"cannot remove the folder {folder}: {error}") from error
