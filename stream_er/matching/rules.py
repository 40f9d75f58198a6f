"""Reading records as the user's rules say: which columns are compared, and what the rules compare.

A rule's column is found and normalised by its name alone, so no retraining can make a rule lapse.
A model says only in which order a source writes its dates, and with which decimal mark.
"""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b

import numpy as np
from msgspec.structs import replace

from stream_er.kernels import Array
from stream_er.records import Record, Rules
from stream_er.values import Field, Kind, Schema, normalise
from stream_er.values.field import NAME_PARTS
from stream_er.values.fillers import FILLERS
from stream_er.values.headers import header_key, read_header
from stream_er.values.kinds import DATE_KINDS

_LAYOUTS = 4096  # sets of filled columns, whose reading is remembered
_NO_KEYS = FILLERS["code"] | FILLERS["identifier"] | {"0"}
_NO_NUMBERS = frozenset({"-1", "-1.0"})
_ZEROS = frozenset({"0", "0.0", "0.00"})
_DOI_PREFIX = re.compile(r"^(https?://)?(dx\.)?doi(\.org/|:)", re.IGNORECASE)
_VAGUE = ("", "id", "code")  # concepts whose headers are no synonyms


def parts_of(same_if: str) -> list[str]:
    return [part.strip() for part in same_if.split("+")]


def rules_problem(rules: Rules) -> str | None:
    """Why these rules cannot be followed, whatever the records."""
    if not all(column.strip() for column in named_columns(rules)):
        return "a rule names a blank column"
    renamed = {header_key(a) for a, b in rules.read_as.items() if header_key(a) != header_key(b)}
    for column in rules.read_as.values():
        if header_key(column) in renamed:
            return f"read_as leads both to and from {column!r}: name the last column directly"
    hidden = {header_key(read_as(rules, column)) for column in rules.ignore | rules.within}
    for column in sorted(rules.match_on):
        if header_key(read_as(rules, column)) in hidden:
            return f"{column!r} is under match_on, but ignore or within leaves it out"
    return None


def unknown_column(rules: Rules, columns: Collection[str], cutoff: float = 0) -> str | None:
    """About the first named column that `columns` lack, if one of them is as near as `cutoff`."""
    reader, layout = RuleReader(rules, Schema()), tuple(columns)
    for name in sorted(named_columns(rules)):
        if name in rules.read_as:
            is_known = header_key(name) in map(header_key, columns)
        else:
            is_known = reader.holder(name, layout, name in rules.ignore) is not None
        if not is_known and (hint := nearest(name, columns, cutoff)):
            return f"the rules name {name!r}, which is no column of values{hint}"
    return None


def nearest(name: str, columns: Iterable[str], cutoff: float = 0) -> str:
    """The end of a message about an unknown column."""
    by_key = {header_key(column): column for column in sorted(columns)}
    found = difflib.get_close_matches(header_key(name), by_key, 1, cutoff)
    return f"; the nearest is {by_key[found[0]]!r}" if found else ""


def read_as(rules: Rules, column: str) -> str:
    """The column that this one is read as, which is itself unless the rules say otherwise."""
    key = header_key(column)
    return next((to for name, to in rules.read_as.items() if header_key(name) == key), column)


class RuleReader:
    """Values come as positive 63-bit hashes, with 0 for a blank or a filler."""

    def __init__(self, rules: Rules, schema: Schema) -> None:
        self._rules = rules
        self.holder = lru_cache(_LAYOUTS)(self._holder)
        self.renaming = lru_cache(_LAYOUTS)(self._renaming_of)
        self._deciding = lru_cache(_LAYOUTS)(self._deciding_columns)
        # A column to match on is compared even if the model takes it for bookkeeping.
        fields = {c: schema.field("", c) for c in (read_as(rules, c) for c in rules.match_on)}
        kept = {c: Field(f.name, Kind.CODE) for c, f in fields.items() if f.kind is Kind.IGNORED}
        self.schema = replace(schema, columns=schema.columns | kept) if kept else schema
        split = (NAME_PARTS if field.is_split_name else [field] for field in fields.values())
        self.matched_fields = len({part.name for parts in split for part in parts})

    def compared(self, records: Sequence[Record]) -> Sequence[Record]:
        """The records with only the columns that are evidence, under the names they are read as."""
        rules = self._rules
        if not (rules.match_on or rules.ignore or rules.within or rules.read_as):
            return records
        return [Record(record.key, self._evidence(record.values)) for record in records]

    def reads_alike(self, old: Record, new: Record) -> bool:
        """Whether two versions of a record differ only in columns that decide nothing."""
        source, ours, theirs = old.key.source, old.values, new.values
        columns = self._deciding(source, tuple(ours))
        if list(map(ours.get, columns)) != list(map(theirs.get, columns)):
            return False
        return columns == self._deciding(source, tuple(theirs))

    def tenants(self, records: Sequence[Record]) -> Array:
        return _hashes(self._tenant_texts(records))

    def agreed(self, records: Sequence[Record]) -> list[Array]:
        """For each column that must agree, in order of name."""
        columns = sorted(self._rules.must_agree)
        return [
            _hashes(self._normalised(records, column, self._raw(records, column)))
            for column in columns
        ]

    def shared(self, records: Sequence[Record]) -> list[Array]:
        """For each `same_if` rule, in order of name. No two rules or tenants share a value."""
        found, tenants = [], self._tenant_texts(records) if self._rules.same_if else []
        for rule in sorted(self._rules.same_if):
            parts = [self._key_texts(records, column) for column in parts_of(rule)]
            texts = map("\0".join, zip([rule] * len(records), tenants, *parts, strict=True))
            is_whole = np.fromiter(map(all, zip(*parts, strict=True)), bool, len(records))
            found.append(_hashes(list(texts)) * is_whole)
        return found

    def _holder(self, name: str, layout: tuple[str, ...], is_exact: bool = False) -> str | None:
        """Which of a record's columns a rule's name means: its own, or failing that a synonym."""
        wanted, columns = read_as(self._rules, name), [read_as(self._rules, c) for c in layout]
        for meaning in (header_key,) if is_exact else (header_key, _sense):
            for column, read in zip(layout, columns, strict=True):
                if meaning(read) == meaning(wanted):
                    return column
        return None

    def _renaming_of(self, layout: tuple[str, ...]) -> list[tuple[str, str]]:
        """The columns that are evidence, each with the name that it is read as."""
        rules = self._rules
        names = {column: read_as(rules, column) for column in layout}
        if rules.match_on:
            chosen = {self.holder(name, layout): name for name in sorted(rules.match_on)}
            names = {c: read_as(rules, chosen[c]) for c in layout if c in chosen}
        ignored = {header_key(read_as(rules, name)) for name in rules.ignore}
        tenants = {self.holder(name, layout) for name in rules.within}
        return [
            (c, to) for c, to in names.items() if c not in tenants and header_key(to) not in ignored
        ]

    def _deciding_columns(self, source: str, layout: tuple[str, ...]) -> list[str]:
        """Those that are compared, and then those that the rules read."""
        rules, field = self._rules, self.schema.field
        columns = [c for c, to in self.renaming(layout) if field(source, to).kind != Kind.IGNORED]
        keys = (part for rule in rules.same_if for part in parts_of(rule))
        ruled = sorted({*rules.must_agree, *rules.within, *keys})
        return columns + [c for name in ruled for c in (name, self.holder(name, layout) or name)]

    def _evidence(self, values: dict[str, str]) -> dict[str, str]:
        kept: dict[str, str] = {}
        for column, name in self.renaming(tuple(values)):
            kept[name] = f"{kept[name]}, {values[column]}" if name in kept else values[column]
        return kept

    def _raw(self, records: Sequence[Record], name: str) -> list[str]:
        return [
            values.get(name) or values.get(self.holder(name, tuple(values)) or name, "")
            for values in (record.values for record in records)
        ]

    def _normalised(self, records: Sequence[Record], name: str, raw: list[str]) -> list[str]:
        column = read_as(self._rules, name)
        field = read_header(column).field
        if field.kind in (Kind.TEXT, Kind.IGNORED):  # it may be a code, however that is grouped
            texts = (text.replace(" ", "") for text in normalise(raw, Field(field.name, Kind.TEXT)))
            return [text.lstrip("0") or "0" if text.isdigit() else text for text in texts]
        if field.name.endswith("doi"):
            raw = [_DOI_PREFIX.sub("", text) for text in raw]
        places = defaultdict(list)
        for place, record in enumerate(records):
            places[record.key.source].append(place)
        found = [""] * len(raw)
        for source, own in places.items():
            known = self.schema.field(source, column)
            field = replace(field, day_first=known.day_first, decimal_comma=known.decimal_comma)
            for place, text in zip(own, normalise([raw[p] for p in own], field), strict=True):
                found[place] = text
        if field.kind in (Kind.NUMBER, Kind.CODE):  # zero is no evidence, but it is a value
            return ["0" if was in _ZEROS else text for was, text in zip(raw, found, strict=True)]
        return found

    def _key_texts(self, records: Sequence[Record], name: str) -> list[str]:
        raw = self._raw(records, name)
        both = zip(raw, self._normalised(records, name, raw), strict=True)
        return ["" if was in _NO_NUMBERS or text in _NO_KEYS else text for was, text in both]

    def _tenant_texts(self, records: Sequence[Record]) -> list[str]:
        """Only letter case and spaces are passed over, since "test" and "0" may well be tenants."""
        columns = []
        for name in sorted(self._rules.within):
            raw = self._raw(records, name)
            texts = list(map({text: _tenant(text) for text in set(raw)}.__getitem__, raw))
            if read_header(read_as(self._rules, name)).field.kind in DATE_KINDS:
                dates = self._normalised(records, name, raw)
                texts = [date or text for date, text in zip(dates, texts, strict=True)]
            columns.append(texts)
        return list(map("\0".join, zip(*columns, strict=True))) if columns else [""] * len(records)


def named_columns(rules: Rules) -> set[str]:
    keys = (part for rule in rules.same_if for part in parts_of(rule))
    plain = rules.match_on | rules.ignore | rules.must_agree | rules.within
    return {*plain, *keys, *rules.read_as, *rules.read_as.values()}


def _sense(column: str) -> object:
    """The same for `dob` and `Date of birth`, but not for `phone` and `phone 2`."""
    header = read_header(column)
    if header.concept in _VAGUE:
        return header_key(column)
    return header.field, re.findall(r"\d+", column)


def _tenant(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def _hashes(texts: Sequence[str]) -> Array:
    digests = {text: blake2b(text.encode(), digest_size=8).digest() for text in set(texts)}
    digests[""] = bytes(8)
    return (np.frombuffer(b"".join(map(digests.__getitem__, texts)), "<u8") >> 1).astype(np.int64)
