"""Whether a table's keys mean the records that the store has under them.

An export seldom says so. Two systems both count ids from 1, a column called `source` may say
where a customer came from, and a file may be loaded with its id column one day and without it
the next. Left alone, these would overwrite records or store them twice.
"""

import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from stream_er.errors import InputError
from stream_er.records import Record, RecordKey
from stream_er.records.parsing import find_column
from stream_er.records.tables import InputTable, MadeIds
from stream_er.storage.catalog import Catalog

_log = logging.getLogger(__name__)
_SAMPLE = 500  # rows from which "most" is judged
_LEAST_OVERLAP = 0.35
_POSITIONAL_ID = re.compile(r"[0-9a-f]{12}-\d+")

_Values = Mapping[str, str]


class PositionalIds:
    """Finds the records of tables with no ids that 0.1.0 stored, under ids made from row numbers.

    They keep those ids. No more of them are made, so the store is searched only once.
    """

    def __init__(self) -> None:
        self._by_made_key: dict[RecordKey, RecordKey] | None = None

    def as_stored(self, record: Record, catalog: Catalog) -> Record:
        if not MadeIds.is_made(record.key.id):
            return record
        if self._by_made_key is None:
            made, keys = MadeIds(), catalog.row_by_key
            rows = (row for key, row in keys.items() if _POSITIONAL_ID.fullmatch(key.id))
            self._by_made_key = {made.assign(r).key: r.key for r in map(catalog.record, rows)}
        key = self._by_made_key.get(record.key)
        if key is not None and key in catalog.row_by_key:
            stored = catalog.record(catalog.row_of(key))
            if stored.values == record.values:
                return stored
        return record


@dataclass
class KeyCheck:
    """One table, read but not yet stored. A place is a row's position among all that were read."""

    catalog: Catalog
    table: InputTable
    keys: Sequence[RecordKey]  # by place
    new: Sequence[int]  # the places of keys that the store lacks
    changed: Sequence[int]
    unchanged: Sequence[int]
    values_at: Callable[[Sequence[int]], Iterator[_Values]]  # takes ascending places

    def refuse_unrelated_records(self) -> None:
        """Stops a table in which most of the ids that the store has bring other records."""
        reused = len(self.changed) + len(self.unchanged)
        if 2 * len(self.changed) <= reused:
            return
        sample = {place: self.keys[place] for place in _spread(self.changed)}
        related = self._related(sample)
        unrelated = [key for place, key in sample.items() if place not in related]
        if 2 * len(unrelated) * len(self.changed) > reused * len(sample):
            raise InputError(
                f"{self.table.name} would overwrite stored records with unrelated ones: most of "
                f"the {reused:,} ids that it reuses, such as {unrelated[0]}. If it comes from "
                "another system, name its source with --source NAME (source= in the library); "
                "to overwrite them, give --replace (replace=True)"
            )

    def point_out_id_column(self) -> None:
        """For a table that was given made ids, though a column seems to hold its own."""
        columns, places = self.table.id_like_columns, _spread(self.new)
        for column in columns:
            keys = {
                place: RecordKey(self.keys[place].source, values[column])
                for place, values in zip(places, self.values_at(places), strict=True)
            }
            stored = {place: key for place, key in keys.items() if key in self.catalog.row_by_key}
            if 2 * len(self._related(stored)) > len(places):
                raise InputError(
                    f"the store has the records of {self.table.name} under the ids in {column!r}: "
                    f"give --id-column {column} (input.id_column), or they would be stored twice"
                )
        if columns:
            _log.warning(
                "%s has no id column, so a row that is edited will count as a new record. "
                "If %r holds the ids, give --id-column %s (input.id_column).",
                *(self.table.name, columns[0], columns[0]),
            )

    def keys_before_id_column(self) -> dict[int, RecordKey]:
        """By place, the made keys of rows that were stored before their id column was named."""
        id_column = self.table.settings.id_column
        if id_column == "id" or not self.new:
            return {}
        wanted = {self.keys[place]: place for place in self.new}
        former = {}
        for key, row in self.catalog.row_by_key.items():
            if MadeIds.is_made(key.id) or _POSITIONAL_ID.fullmatch(key.id):
                values = self.catalog.record(row).values
                if column := find_column(values, id_column):
                    place = wanted.get(RecordKey(key.source, values[column]))
                    if place is not None:
                        former[place] = key
        related = self._related(former)
        return {place: key for place, key in former.items() if place in related}

    def keys_before_drop(self) -> dict[int, RecordKey]:
        """By place, the made keys of rows that were stored with a column that is dropped now."""
        settings, former = self.table.settings, {}
        places = [place for place in self.new if MadeIds.is_made(self.keys[place].id)]
        if not settings.drop or not places:
            return {}

        def first_key(key: RecordKey, values: _Values) -> RecordKey:
            """Identical rows have it in common."""
            return MadeIds().assign(Record(key, dict(values))).key

        waiting: dict[RecordKey, list[RecordKey]] = {}
        for key, row in self.catalog.row_by_key.items():
            if MadeIds.is_made(key.id) or _POSITIONAL_ID.fullmatch(key.id):
                values = self.catalog.record(row).values
                kept = {
                    column: text for column, text in values.items() if not settings.drops(column)
                }
                if len(kept) < len(values):
                    waiting.setdefault(first_key(key, kept), []).append(key)
        for place, sent in zip(places, self.values_at(places), strict=True) if waiting else ():
            if keys := waiting.get(first_key(self.keys[place], sent)):
                former[place] = keys.pop(0)
        return former

    def keys_before_source_changed(self, *, is_meant: bool) -> dict[int, RecordKey]:
        """By place, the keys of stored records that now have another value under `source`.

        Only where ids are unique without the source can that column be an ordinary one.
        """
        is_in_doubt = self.table.has_source_column and self.table.settings.source_column == "source"
        if not is_in_doubt or not self.new or not len(self.catalog):
            return {}
        keys = [self.keys[place] for place in (*self.new, *self.changed, *self.unchanged)]
        sources = {key.source for key in keys}
        stored, sent = _by_id(list(self.catalog.row_by_key)), _by_id(keys)
        if stored is None or sent is None:
            return {}
        candidates = {
            place: stored[record_id]
            for place in self.new
            if (record_id := self.keys[place].id) in stored and record_id in sent
        }
        related = self._related(candidates)
        former = {place: key for place, key in candidates.items() if place in related}
        if is_meant or not former:
            return former
        # Sure, if this is the stored table again and it accounts for each source that was left.
        sizes = Counter(key.source for key in self.catalog.row_by_key)
        left = Counter(key.source for key in former.values())
        is_again = len(sources) > 1 and len(self.new) < len(keys)
        if is_again and all(source in sources or left[source] == sizes[source] for source in left):
            return former
        place, key = next(iter(former.items()))
        if len(sizes) > 1 and 2 * len(former) > len(candidates) and not MadeIds.is_made(key.id):
            raise InputError(
                f"{self.table.name} has {self.keys[place]}, which looks like the stored {key} "
                "with another value in the column 'source'. If it is that record, give --replace "
                "(replace=True in the library); if it is a second one, --keep-both (replace=False)"
            )
        return {}

    def _related(self, stored_keys: Mapping[int, RecordKey]) -> set[int]:
        """The places whose rows may be other versions of these stored records."""
        places, related = sorted(stored_keys), set()
        rows = self.values_at(places)
        for start in range(0, len(places), _SAMPLE):
            part = places[start : start + _SAMPLE]
            stored = self.catalog.records([self.catalog.row_of(stored_keys[p]) for p in part])
            verdicts = are_related([(record.values, next(rows)) for record in stored])
            related |= {place for place, verdict in zip(part, verdicts, strict=True) if verdict}
        return related


def are_related(pairs: Sequence[tuple[_Values, _Values]]) -> list[bool]:
    """Whether each pair shares a rare value, or a good part of its rarer trigrams.

    It needs no model. What many pairs hold, such as a country, counts for next to nothing.
    """
    texts = [[{value.casefold() for value in side.values()} for side in pair] for pair in pairs]
    trigrams = [[_trigrams(side) for side in pair] for pair in texts]
    holders = Counter(value for old, new in texts for value in old | new)
    counts = Counter(trigram for old, new in trigrams for trigram in old | new)

    def weight(some: set[str]) -> float:
        return sum(math.log((len(pairs) + 1) / counts[trigram]) for trigram in some)

    def is_rare(value: str) -> bool:
        # Not a number, which two systems may both count up from 1.
        return holders[value] <= max(1, len(pairs) // 50) and sum(map(str.isalpha, value)) > 2

    return [
        any(map(is_rare, set.intersection(*values)))
        or weight(old & new) >= _LEAST_OVERLAP * min(weight(old), weight(new))
        for values, (old, new) in zip(texts, trigrams, strict=True)
    ]


def _trigrams(values: set[str]) -> set[str]:
    words = {f" {word} " for value in values for word in re.findall(r"\w+", value[:200])}
    return {word[start : start + 3] for word in words for start in range(len(word) - 2)}


def _by_id(keys: Sequence[RecordKey]) -> dict[str, RecordKey] | None:
    """`None` if two sources share an id. Made ids are shared by chance, and are then left out."""
    by_id = {key.id: key for key in keys}
    shared = {key.id for key in keys if by_id[key.id] is not key}
    if not all(map(MadeIds.is_made, shared)):
        return None
    for record_id in shared:
        del by_id[record_id]
    return by_id


def _spread(places: Sequence[int]) -> Sequence[int]:
    return places[:: len(places) // _SAMPLE + 1]
