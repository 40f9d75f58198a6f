"""The search index: a tantivy index in the store's directory, with one document for each record.

It is derived data, and whenever it does not fit the store it is removed and built again.
"""

import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import numpy as np
import tantivy
from tantivy import FieldType, Order, Query

from stream_er.errors import StoreError
from stream_er.kernels import Array
from stream_er.search.documents import SCHEMA, IndexOptions, documents
from stream_er.search.query import Tiers
from stream_er.search.updates import Bookmark, IndexUpdate, is_same_store
from stream_er.storage import Store, state
from stream_er.storage.search_folder import remove_search_folder, search_folder

_HEAP_BYTES = 128_000_000
_PART = 100_000  # serial numbers that are read from the index at a time
_FOOTER_END = struct.Struct("<I4x")  # the length of a segment file's footer, and a signature
_IS_BOOKMARK = Query.term_query(SCHEMA, "is_bookmark", True)


class SearchIndexError(StoreError):
    """The search index cannot be read or written. Removing it loses nothing."""


class Ranking(NamedTuple):
    page: dict[int, bool]  # by serial number, whether the record matches exactly
    total: int
    exact: int


class SearchIndex:
    """It shows the files as they were at the last `reload`. Any thread may search."""

    bookmark: Bookmark | None  # none before the first commit

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._held: Array | None = None  # the documents' serial numbers, once a deletion needs them
        with self._failing():
            self._index = tantivy.Index(SCHEMA, str(folder))
            self._index.config_reader("manual")
        self.reload()

    @classmethod
    def existing(cls, store: Store, options: IndexOptions) -> Self | None:
        """The store's index, if it has one that is whole, and made from it with these options."""
        folder = search_folder(store.directory)
        with suppress(SearchIndexError):
            if (folder / "meta.json").exists():
                index = cls(folder)
                index._verify_checksums()
                if index.fits(options) and is_same_store(index.bookmark, store):
                    return index
        return None

    @classmethod
    def create(cls, store: Store) -> Self:
        """An empty index, in place of any other."""
        remove_search_folder(store.directory)
        folder = search_folder(store.directory)
        try:
            folder.mkdir(mode=0o700)
        except OSError as error:
            raise SearchIndexError(f"cannot make {folder}: {error.strerror}") from error
        return cls(folder)

    def __len__(self) -> int:
        return max(0, self._searcher.num_docs - 1)

    @property
    def next_serial(self) -> int:
        """Records from this serial number on are not in the index."""
        return self.bookmark.next_serial if self.bookmark else 0

    def fits(self, options: IndexOptions) -> bool:
        """False also once a purge has removed it."""
        return self.folder.is_dir() and (not self.bookmark or self.bookmark.options == options)

    def is_current(self, header: state.StoreHeader) -> bool:
        return (self.next_serial, len(self)) == (header.next_serial, header.record_count)

    def reload(self) -> None:
        with self._failing():
            self._index.reload()
            searcher = self._index.searcher()
            bookmark = None
            for _, address in searcher.search(_IS_BOOKMARK, 1).hits:
                bookmark = msgspec.json.decode(searcher.doc(address)["bookmark"][0], type=Bookmark)
        self._searcher, self.bookmark = searcher, bookmark

    def rank(self, tiers: Tiers, offset: int, limit: int) -> Ranking:
        """Each tier is in order of arrival, so that pages hold still while records are added."""
        page: dict[int, bool] = {}
        searcher, exact, passed = self._searcher, 0, 0
        with self._failing():
            total, _ = _search(searcher, tiers.every, 0, 0)
            for number, query in enumerate([*tiers.exact, *tiers.similar]):
                is_exact = number < len(tiers.exact)
                if not is_exact and (len(page) == limit or max(passed, offset) >= total):
                    break
                count, serials = _search(
                    searcher, query, max(0, offset - passed), limit - len(page)
                )
                page |= dict.fromkeys(serials, is_exact)
                exact, passed = exact + count * is_exact, passed + count
        return Ranking(page, total, exact)

    @contextmanager
    def writing(self) -> Iterator[Callable[[IndexUpdate], None]]:
        """Gives the function that applies an update. An index has one writer at a time."""
        with self._failing():
            writer = self._index.writer(_HEAP_BYTES, 1)
        try:
            yield lambda update: self._apply(update, writer)
        finally:
            with suppress(ValueError):  # a merge that failed has changed nothing
                writer.wait_merging_threads()

    def _apply(self, update: IndexUpdate, writer: tantivy.IndexWriter) -> None:
        with self._failing():
            if update.survivors is not None:
                gone = self._gone(np.frombuffer(update.survivors, np.int64))
                writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "serial", gone))
            records = list(map(state.unpack_record, update.records))
            for document in documents(update.serials, records, update.options):
                writer.add_json(document)
            if update.bookmark:
                writer.delete_documents_by_query(_IS_BOOKMARK)
                text = msgspec.json.encode(update.bookmark).decode()
                writer.add_document(tantivy.Document(is_bookmark=True, bookmark=text))
                writer.commit()
        if self._held is not None:
            self._held = np.append(self._held, np.array(update.serials, np.int64))
        if update.bookmark:
            self.reload()

    def _gone(self, survivors: Array) -> list[int]:
        held = self._read_serials() if self._held is None else self._held
        survives = np.isin(held, survivors, assume_unique=True)
        self._held = held[survives]
        return held[~survives].tolist()

    def _read_serials(self) -> Array:
        parts, start = [np.zeros(0, np.int64)], 0
        while True:
            rest = Query.range_query(SCHEMA, "serial", FieldType.Unsigned, start)
            _, serials = _search(self._searcher, rest, 0, _PART)
            if not serials:
                return np.concatenate(parts)
            parts.append(np.array(serials))
            start = serials[-1] + 1

    def _verify_checksums(self) -> None:
        """tantivy writes one in each file's footer, but its Python package never tests them."""
        with self._failing():
            for segment in msgspec.json.decode((self.folder / "meta.json").read_bytes())[
                "segments"
            ]:
                for file in self.folder.glob(segment["segment_id"].replace("-", "") + ".*"):
                    data = np.memmap(file, mode="r").data
                    end = len(data) - _FOOTER_END.size
                    start = end - _FOOTER_END.unpack(data[end:])[0]
                    if zlib.crc32(data[:start]) != msgspec.json.decode(data[start:end])["crc"]:
                        raise ValueError(f"{file.name} is damaged")

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, SystemExit, StoreError):
            raise
        except BaseException as error:  # a panic in tantivy is no `Exception`
            raise SearchIndexError(f"cannot use the search index {self.folder}: {error}") from error


def _search(
    searcher: tantivy.Searcher, query: Query, offset: int, limit: int
) -> tuple[int, list[int]]:
    """The count, and the serial numbers on the page."""
    # tantivy reserves room for the offset and the limit, and takes no limit of 0.
    limit = min(limit, max(0, searcher.num_docs - offset))
    found = searcher.search(query, limit or 1, True, "serial", offset if limit else 0, Order.Asc)
    return found.count, [serial for serial, _ in found.hits[:limit]]  # type: ignore[attr-defined]
