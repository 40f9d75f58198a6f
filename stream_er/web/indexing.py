"""Keeps a server's search index up with its store, from the first search on.

Another process does the indexing, since here it would take the GIL from the stream. The server
only passes it stored bytes. A store that nobody searches has no index and no such process.
"""

import asyncio
import logging
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from pathlib import Path

from stream_er.engine import View
from stream_er.errors import StreamErError, UnavailableError
from stream_er.search.documents import IndexOptions
from stream_er.search.finding import Findings, TextSearch, read_findings
from stream_er.search.index import SearchIndex, SearchIndexError
from stream_er.search.updates import IndexUpdate, LiveSerials, header_of, updates
from stream_er.search.writer import COMMITTED, frame
from stream_er.storage import Store
from stream_er.storage.search_folder import remove_search_folder, search_folder
from stream_er.storage.state import StoreHeader
from stream_er.web.backend import Backend

logger = logging.getLogger(__name__)

_FOLLOW_SECONDS = 5
_WAIT_SECONDS = 5  # after this, a search makes do with what has been indexed


class Indexer:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._index: SearchIndex | None = None
        self._child: Process | None = None
        self._asked = asyncio.Event()
        # Of the next round of catching up. The result says why it failed, if it did.
        self._next_round: asyncio.Future[str | None] = asyncio.Future()

    async def find(self, search: TextSearch) -> Findings:
        """It sees every change that was applied before it, or counts them as `unindexed`."""

        def look(view: View) -> tuple[Store, StoreHeader, IndexOptions, list[int]]:
            store, header, options = self._describe(view)
            return store, header, options, search.named(view, options)

        store, header, options, named = await self._backend.read(look)
        index, is_whole = self._index, True
        if index is None or not (index.fits(options) and index.is_current(header)):
            is_whole = await self._wait_for_round()
        index = self._index
        if index is None or not index.fits(options):  # it is being opened, or replaced
            index, is_whole = None, False
        indexed = 0 if index is None else index.next_serial
        try:
            ranking = await asyncio.to_thread(search.rank, index, options, named)
        except SearchIndexError:
            remove_search_folder(store.directory)
            raise
        return await self._backend.read(
            lambda v: read_findings(ranking, v.store, 0 if is_whole else len(v.live_rows(indexed)))
        )

    async def run(self) -> None:
        is_following = False
        try:
            with suppress(StreamErError):
                directory = await self._backend.read(lambda view: view.store.directory)
                is_following = search_folder(directory).is_dir()
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_FOLLOW_SECONDS if is_following else None):
                        await self._asked.wait()
                self._asked.clear()
                this_round, self._next_round = self._next_round, asyncio.Future()
                this_round.set_result(problem := await self._round())
                is_following = problem is None  # or a full disk would be filled again and again
        finally:
            await self._let_go()

    async def _wait_for_round(self) -> bool:
        """Whether it has ended."""
        next_round = self._next_round
        self._asked.set()
        await asyncio.wait([next_round], timeout=_WAIT_SECONDS)
        if next_round.done() and (problem := next_round.result()):
            raise UnavailableError(problem)
        return next_round.done()

    async def _round(self) -> str | None:
        is_retry = False
        while True:
            try:
                await self._catch_up()
                return None
            except UnavailableError as error:
                return str(error)
            except (StreamErError, OSError) as error:
                folder = None if self._index is None else self._index.folder
                await self._let_go()
                if folder and not folder.exists():  # a purge has removed it
                    continue
                if not is_retry:  # its writer may have been killed
                    is_retry = True
                    continue
                logger.error("Indexing failed: %s", error)
                if folder:
                    with suppress(StreamErError):
                        remove_search_folder(folder.parent)
                return str(error)

    async def _catch_up(self) -> None:
        store, header, options = await self._backend.read(self._describe)
        index = self._index
        if index is None or not index.fits(options):
            await self._let_go()
            index = await asyncio.to_thread(SearchIndex.existing, store, options)
            # Records are read only after this, so none that a purge has erased can come back.
            index = await asyncio.to_thread(SearchIndex.create, store) if index is None else index
            self._index = index
        if index.is_current(header):
            return
        live = await self._backend.read(LiveSerials.of)
        for update in updates(store, live, options, index.next_serial, len(index)):
            await self._send(update, index.folder)
            if update.bookmark:
                await asyncio.to_thread(index.reload)

    def _describe(self, view: View) -> tuple[Store, StoreHeader, IndexOptions]:
        header = header_of(view.store)
        return view.store, header, IndexOptions.of(header, self._backend.settings.input)

    async def _send(self, update: IndexUpdate, folder: Path) -> None:
        """Returns once an update with a bookmark is committed."""
        # -P keeps modules in the working directory from being imported. The child ends with its
        # input, and not at the terminal's Ctrl-C. Its traceback might quote a record.
        self._child = child = self._child or await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "stream_er.search.writer", folder),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            start_new_session=True,
        )
        assert child.stdin and child.stdout
        with suppress(ConnectionError):
            child.stdin.write(frame(update))
            await child.stdin.drain()
            await asyncio.sleep(0)  # `drain` need not let any other task run
            if not update.bookmark:
                return
        if (reply := await child.stdout.readline()) != COMMITTED:
            reason = reply.decode().strip() or "the process that writes the search index has ended"
            raise SearchIndexError(reason)

    async def _let_go(self) -> None:
        """The index survives a kill at any moment."""
        child, self._child, self._index = self._child, None, None
        if child:
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate(b"")
