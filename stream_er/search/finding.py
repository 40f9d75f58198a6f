"""A page of the records that have some words, or that an entity id or a key names."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec

from stream_er.engine import View
from stream_er.engine.reporting import entity_id
from stream_er.errors import InputError, UnknownRecordError
from stream_er.queries.lookup import row_in_entity
from stream_er.records import Record, RecordKey
from stream_er.records.record import MAX_KEY_LENGTH
from stream_er.records.scalars import clean_text
from stream_er.search.documents import IndexOptions
from stream_er.search.index import Ranking, SearchIndex
from stream_er.search.query import tiers
from stream_er.storage import Store, state

PAGE = 50


class Found(msgspec.Struct, frozen=True):
    record: Record
    entity_id: str | None  # none while the record waits to be matched
    is_exact: bool  # it has every word as typed, but for case, accents and script


class Findings(msgspec.Struct, frozen=True):
    found: list[Found]  # one page, best first
    total: int  # on all pages
    exact: int  # how many of those are exact. They come first
    unindexed: int = 0  # records that were not searched, as the index is still being built


def read_findings(ranking: Ranking, store: Store, unindexed: int = 0) -> Findings:
    """A record that was deleted since it was ranked is left out."""
    found = []
    for serial, is_exact in ranking.page.items():
        if record := store.get(state.numbered(state.RECORDS, serial)):
            pairs = store.get(state.numbered(state.PAIRS, serial))
            entity = entity_id(state.unpack_entity(pairs)) if pairs else None
            found.append(Found(state.unpack_record(record), entity, is_exact))
    return Findings(found, ranking.total, ranking.exact, unindexed)


class TextSearch:
    """One request. `within` has the value of each column under the rule of that name."""

    def __init__(
        self, text: str, within: Mapping[str, str] | None = None, offset: int = 0, limit: int = PAGE
    ) -> None:
        if len(text) > MAX_KEY_LENGTH:
            raise InputError(f"a search takes at most {MAX_KEY_LENGTH:,} characters")
        if offset < 0 or limit < 0:
            raise InputError("neither the offset nor the limit can be negative")
        self.text, self._offset, self._limit = clean_text(text).strip(), offset, limit
        self._within = {clean_text(c): clean_text(str(v)) for c, v in (within or {}).items()}

    def named(self, view: View, options: IndexOptions) -> list[int]:
        """The serial numbers of an entity's members, or of the records with this `source:id`."""
        text, rows = self.text, []
        with suppress(UnknownRecordError):
            rows = view.members(row_in_entity(view, text)).tolist()
        # Either part of a key may hold a colon.
        keys = (RecordKey(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == ":")
        rows += [view.row_by_key[key] for key in keys if key in view.row_by_key]
        if (tenant := options.tenant(self._within)) is not None and self._within:
            tenants = options.tenants(view.records(rows))
            rows = [row for row, own in zip(rows, tenants, strict=True) if own == tenant]
        return view.serials[rows].tolist()

    def rank(
        self, index: SearchIndex | None, options: IndexOptions, named: Sequence[int] = ()
    ) -> Ranking:
        """The named records come first, and need no index."""
        if (tenant := options.tenant(self._within)) is None and self.text and not named:
            columns = " and ".join(map(repr, sorted(options.tenancy.within)))
            raise InputError(f"this store is searched within one value of {columns}: give it")
        page = dict.fromkeys(named[self._offset : self._offset + self._limit], True)
        if tenant is None or index is None:
            return Ranking(page, len(named), len(named))
        offset, limit = max(0, self._offset - len(named)), self._limit - len(page)
        rest = index.rank(tiers(self.text, tenant, named), offset, limit)
        return Ranking(page | rest.page, len(named) + rest.total, len(named) + rest.exact)
