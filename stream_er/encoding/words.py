"""Splitting records into normalised values and words. No statistics are involved yet."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from stream_er.encoding.columns import Columns
from stream_er.encoding.layout import (
    DIGITS,
    LETTERS,
    MAX_VALUES,
    MAX_WORD_LENGTH,
    MAX_WORDS,
    RECORD,
    VALUE,
    WORD,
    Encoded,
    damping_for,
)
from stream_er.kernels import FNV_START, Array, combine, fnv, kernel, leaf
from stream_er.records import Record
from stream_er.values import Field, Kind, Schema, normalise
from stream_er.values.phones import with_countries
from stream_er.values.whole_records import parts_of, split_parts

_SPACE, _NEWLINE = 32, 10
_MAX_CHARACTERS = 5000  # of a raw value: more than its words can use
_CELL = np.dtype([(name, "i8") for name in ("row", "field", "kind", "slot", "start")])
_UNKNOWN_COLUMNS = Columns.of(())


def field_hash(field: Field) -> int:
    return zlib.crc32(field.name.encode())


def split_words(
    records: Sequence[Record], schema: Schema, known: Columns = _UNKNOWN_COLUMNS
) -> Encoded:
    """Normalise a column at a time, then lay the words out record by record."""
    texts: list[str] = []
    all_rows = [np.zeros(0, np.int64)]
    columns: list[tuple[int, int, int, int]] = []
    for source, column, rows, raw in _columns(records):
        whole = schema.field(source, column)
        if whole.kind == Kind.IGNORED:
            continue
        if max(map(len, raw)) > _MAX_CHARACTERS:
            raw = [text[:_MAX_CHARACTERS] for text in raw]
        for field, part in zip(parts_of(whole), split_parts(raw, whole), strict=True):
            normalised = normalise(part, field)
            texts += with_countries(normalised, part) if field.kind is Kind.PHONE else normalised
            all_rows.append(rows)
            columns.append((field_hash(field), field.kind, known.slot_of(field), len(rows)))
    lines = np.frombuffer("\n".join([*texts, ""]).encode("ascii"), np.uint8)
    *described, counts = np.array(columns, np.int64).reshape(-1, 4).T
    ends = np.flatnonzero(lines == _NEWLINE)
    cells = np.empty(len(texts), _CELL)
    cells["row"] = np.concatenate(all_rows)
    cells["field"], cells["kind"], cells["slot"] = np.repeat(described, counts, 1)
    cells["start"][:1], cells["start"][1:] = 0, ends[:-1] + 1
    order = np.argsort(cells["row"] << 32 | cells["field"], kind="stable")
    order = order[cells["start"][order] != ends[order]]
    room = Encoded(
        np.zeros(len(records), RECORD),
        np.zeros(len(order), VALUE),
        np.zeros(len(order) + np.count_nonzero(lines == _SPACE), WORD),
        np.zeros(len(lines), np.uint8),
    )
    values, words, letters = _lay_out(cells, order, lines, room)
    return Encoded(room.records, room.values[:values], room.words[:words], room.text[:letters])


def _columns(records: Sequence[Record]) -> Iterator[tuple[str, str, Array, list[str]]]:
    """Each source's columns by name, with the rows that have a value there and those values."""
    rows_by_source = defaultdict(list)
    for row, record in enumerate(records):
        rows_by_source[record.key.source].append(row)
    for source, own_rows in rows_by_source.items():
        # No step below runs Python code for each value.
        dicts = [records[row].values for row in own_rows]
        rows = np.repeat(own_rows, list(map(len, dicts)))
        numbers: dict[str, int] = defaultdict(count().__next__)
        of_value = np.fromiter(map(numbers.__getitem__, chain.from_iterable(dicts)), np.int32)
        raw = np.fromiter(chain.from_iterable(map(dict.values, dicts)), object, len(rows))
        order = np.argsort(of_value.astype(np.min_scalar_type(len(numbers))), kind="stable")
        bounds = [0, *np.bincount(of_value).cumsum().tolist()]
        for column, number in sorted(numbers.items()):
            places = order[bounds[number] : bounds[number + 1]]
            yield source, column, rows[places], raw[places].tolist()


@kernel
def _lay_out(cells: Array, order: Array, lines: Array, out: Encoded) -> tuple[int, int, int]:
    cell = values = words = letters = 0
    for row in range(len(out.records)):
        record = out.records[row]
        record.value, record.word, record.text = values, words, letters
        end = cell
        while end < len(order) and cells[order[end]].row == row:
            end += 1
        allowance = _allowance(cells, order[cell:end], lines)
        while cell < end and values - record.value < MAX_VALUES and words - record.word < MAX_WORDS:
            value = out.values[values]
            value.field, value.kind = cells[order[cell]].field, cells[order[cell]].kind
            value.slot = cells[order[cell]].slot
            value.text, value.word = letters - record.text, words - record.word
            # Two columns of one field make one value.
            while cell < end and cells[order[cell]].field == value.field:
                at = cells[order[cell]].start - 1
                more = True
                most = value.word_count + allowance
                while more and value.word_count < most and words - record.word < MAX_WORDS:
                    word = out.words[words]
                    word.text, word.value = letters - record.text, values - record.value
                    at = _read_word(lines, at + 1, word, out.text, letters)
                    more = lines[at] == _SPACE
                    value.word_count += 1
                    letters += word.length
                    words += 1
                cell += 1
            value.length = letters - record.text - value.text
            state = FNV_START
            for at in range(letters - value.length, letters):
                state = fnv(state, out.text[at])
            value.hash = combine(value.field, state)
            value.damping = damping_for(value.word_count)
            record.hash = combine(record.hash, value.hash)
            values += 1
        record.value_count, record.word_count = values - record.value, words - record.word
        _mark_repeats(out, record)
        cell = end
    return values, words, letters


@leaf
def _allowance(cells: Array, own: Array, lines: Array) -> int:
    """How many words each of a record's cells may keep. Short ones leave their share to long."""
    allowance = MAX_WORDS
    if len(own) == 0:
        return allowance
    while True:
        total = 0
        for cell in own:
            at, words = cells[cell].start, 1
            while lines[at] != _NEWLINE and words < allowance:
                words += lines[at] == _SPACE
                at += 1
            total += words
        if total <= MAX_WORDS or allowance == 1:
            return allowance
        allowance = allowance * MAX_WORDS // total or 1


@leaf
def _mark_repeats(out: Encoded, record: Any) -> None:
    """A word counts once, where it weighs most: in the title rather than the description."""
    for w in range(record.word, record.word + record.word_count):
        word = out.words[w]
        for e in range(record.word, w):
            earlier = out.words[e]
            if earlier.hash == word.hash and not earlier.repeated:
                damping = out.values[record.value + word.value].damping
                earlier.repeated = damping > out.values[record.value + earlier.value].damping
                word.repeated = not earlier.repeated
                break


@leaf
def _read_word(lines: Array, at: int, word: Any, text: Array, start: int) -> int:
    """Copy the word at `at` into `text`, and return where it ends."""
    state, length = FNV_START, 0
    while lines[at] > _SPACE:
        letter = lines[at]
        state = fnv(state, letter)
        if length < MAX_WORD_LENGTH:
            text[start + length] = letter
            word.shape |= LETTERS if letter >= ord("a") else DIGITS
            word.letter_set |= 1 << (letter % 31)
            length += 1
        at += 1
    word.hash, word.length = state, length
    return at


def word_hash(word: str) -> int:
    """The hash that the word gets in a record."""
    state = FNV_START
    for letter in word.encode():
        state = fnv.py_func(state, letter)  # type: ignore[attr-defined]
    return state
