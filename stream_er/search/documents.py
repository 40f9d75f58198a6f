"""Records as the search index's documents."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from itertools import islice
from typing import Self

import msgspec
import tantivy

from stream_er.errors import InputError
from stream_er.matching.rules import RuleReader
from stream_er.records import Record, RecordKey, Rules
from stream_er.records.tables import InputSettings
from stream_er.search.terms import spellings, split_unspaced
from stream_er.storage.state import StoreHeader
from stream_er.values import Schema

_FORMAT = 1  # raise it when a record's terms change, here or in `values.folding`
_LONGEST_VALUE = 64  # that is also kept as one term


def _schema() -> tantivy.Schema:
    fields = tantivy.SchemaBuilder()
    fields.add_unsigned_field("serial", indexed=True, fast=True)
    fields.add_text_field("key", tokenizer_name="raw", index_option="basic")
    fields.add_text_field("tenant", tokenizer_name="raw", index_option="basic")
    fields.add_text_field("words", tokenizer_name="whitespace", index_option="basic")
    # Each value without its spaces, which finds a phone number however it is grouped.
    fields.add_text_field("values", tokenizer_name="whitespace", index_option="basic")
    fields.add_text_field("characters", tokenizer_name="whitespace", index_option="position")
    # One document has only these two, so that they are committed with the records.
    fields.add_boolean_field("is_bookmark", indexed=True)
    fields.add_text_field("bookmark", stored=True, tokenizer_name="raw", index_option="basic")
    return fields.build()


SCHEMA = _schema()


class IndexOptions(msgspec.Struct, frozen=True):
    """All that a document depends on, besides its record. A change means a new index."""

    format: str
    dropped: frozenset[str]
    tenancy: Rules  # only `within`, and the `read_as` that it needs

    @classmethod
    def of(cls, header: StoreHeader, names: InputSettings) -> Self:
        rules = header.active.rules
        tenancy = Rules(within=rules.within, read_as=rules.read_as if rules.within else {})
        return cls(_format(), header.dropped.union(names.drop), tenancy)

    def tenant(self, within: Mapping[str, str]) -> str | None:
        """The term for these values of the `within` columns. None if a value is missing."""
        reader, given = RuleReader(self.tenancy, Schema()), tuple(within)
        holders = {reader.holder(name, given) for name in self.tenancy.within}
        for column in given:
            if column not in holders:
                raise InputError(f"the rule `within` does not name the column {column!r}")
        if None in holders:
            return None
        return self.tenants([Record(RecordKey("", ""), dict(within))])[0]

    def tenants(self, records: Sequence[Record]) -> list[str]:
        return list(map(str, RuleReader(self.tenancy, Schema()).tenants(records).tolist()))


@cache
def _format() -> str:
    return f"{_FORMAT} {version('stream-er')}"


def documents(
    serials: Sequence[int], records: Sequence[Record], options: IndexOptions
) -> Iterator[str]:
    """As JSON, which tantivy takes fastest."""
    names = InputSettings(drop=options.dropped)
    texts = [list(names.to_store(record).values.values()) for record in records]
    spelled = iter(spellings([text for own in texts for text in own]))
    tenants = options.tenants(records)
    for serial, record, own, tenant in zip(serials, records, texts, tenants, strict=True):
        words = list(islice(spelled, len(own)))
        runs = ("".join(split_unspaced(text)[1]) for text in own if not text.isascii())
        document = {
            "serial": serial,
            "key": [record.key.id, str(record.key)],
            "tenant": tenant,
            "words": " ".join(words),
            "values": " ".join([w.replace(" ", "") for w in words if len(w) <= _LONGEST_VALUE]),
            "characters": [" ".join(run) for run in runs],
        }
        yield msgspec.json.encode(document).decode()
