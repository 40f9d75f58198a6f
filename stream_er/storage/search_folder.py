"""Where the search index lies. It holds the records' words, so a purge removes it."""

from pathlib import Path

from stream_er.storage.derived import remove_folder


def search_folder(directory: Path) -> Path:
    return directory / "search-index"


def remove_search_folder(directory: Path) -> None:
    remove_folder(search_folder(directory))
