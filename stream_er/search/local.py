"""Searching with no server: the caller waits while the index catches up."""

import re
from pathlib import Path

from stream_er.engine import View
from stream_er.engine.ingesting import Progress
from stream_er.records.tables import InputSettings
from stream_er.search.documents import IndexOptions
from stream_er.search.finding import Findings, TextSearch, read_findings
from stream_er.search.index import SearchIndex, SearchIndexError
from stream_er.search.updates import LiveSerials, header_of, updates
from stream_er.storage.search_folder import remove_search_folder, search_folder
from stream_er.storage.store import CATCHING_UP_KEY, FrozenStore

_QUIET_RECORDS = 20_000  # fewer are indexed too quickly for a progress bar


class Finder:
    """For the process that has the store open."""

    def __init__(self, names: InputSettings, on_progress: Progress) -> None:
        self._names, self._on_progress = names, on_progress
        self._index: SearchIndex | None = None

    def find(self, view: View, search: TextSearch) -> Findings:
        options = IndexOptions.of(header_of(view.store), self._names)
        named = search.named(view, options)
        # It is kept only after a success, since a failure may leave it ahead of its files.
        index, self._index = self._index, None
        try:
            if index is None or not index.fits(options):
                index = SearchIndex.existing(view.store, options)
            index = SearchIndex.create(view.store) if index is None else index
            self._catch_up(index, view, options)
            self._index = index
            return read_findings(search.rank(index, options, named), view.store)
        except SearchIndexError:
            remove_search_folder(view.store.directory)
            raise

    def close(self) -> None:
        """Lets go of the files, so that those which are removed leave the disk."""
        self._index = None

    def _catch_up(self, index: SearchIndex, view: View, options: IndexOptions) -> None:
        if index.is_current(header_of(view.store)):
            return
        done, total = 0, len(view.live_rows(index.next_serial))
        with index.writing() as apply:
            live = LiveSerials.of(view)
            for update in updates(view.store, live, options, index.next_serial, len(index)):
                apply(update)
                done += len(update.serials)
                if total > _QUIET_RECORDS:
                    self._on_progress("Indexing", done, total)


def find_without_engine(
    directory: Path, names: InputSettings, search: TextSearch
) -> Findings | None:
    """From the files where they lie, with no lock. None if the answer needs an engine.

    It does for an entity's id, and unless every record is both indexed and matched.
    """
    if re.fullmatch("e[0-9]+", search.text) or not search_folder(directory).is_dir():
        return None
    with FrozenStore(directory) as store:
        if store.get(CATCHING_UP_KEY) is not None:
            return None
        header = header_of(store)
        options = IndexOptions.of(header, names)
        index = SearchIndex.existing(store, options)
        if index is None or not index.is_current(header):
            return None
        findings = read_findings(search.rank(index, options), store)
    return findings if all(found.entity_id for found in findings.found) else None
