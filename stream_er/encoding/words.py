"""Splitting records into normalised values and words. No statistics are involved yet."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from stream_er.encoding.layout import (
    DIGITS,
    LETTERS,
    MAX_VALUE_WORDS,
    MAX_VALUES,
    MAX_WORD_LENGTH,
    MAX_WORDS,
    RECORD,
    VALUE,
    WORD,
    Encoded,
)
from stream_er.kernels import FNV_START, Array, combine, fnv, kernel, leaf
from stream_er.records import Record
from stream_er.values import Field, Kind, Schema, normalise

_SPACE, _NEWLINE = 32, 10
_MAX_CHARACTERS = 2000  # of a raw value: more than its words can use
_UNDAMPED_WORDS, _DAMPING_POWER = 10, 0.75
_CELL = np.dtype([("row", "i8"), ("field", "i8"), ("kind", "i8"), ("start", "i8")])


def field_hash(field: Field) -> int:
    return zlib.crc32(field.name.encode())


def split_words(records: Sequence[Record], schema: Schema) -> Encoded:
    """Normalise a column at a time, then lay the words out record by record."""
    texts: list[str] = []
    all_rows = [np.zeros(0, np.int64)]
    columns: list[tuple[int, int, int]] = []
    for source, column, rows, raw in _columns(records):
        field = schema.field(source, column)
        if field.kind != Kind.IGNORED:
            if max(map(len, raw)) > _MAX_CHARACTERS:
                raw = [text[:_MAX_CHARACTERS] for text in raw]
            texts += normalise(raw, field)
            all_rows.append(rows)
            columns.append((field_hash(field), field.kind, len(rows)))
    lines = np.frombuffer("\n".join([*texts, ""]).encode("ascii"), np.uint8)
    fields, kinds, counts = np.array(columns, np.int64).reshape(-1, 3).T
    ends = np.flatnonzero(lines == _NEWLINE)
    cells = np.empty(len(texts), _CELL)
    cells["row"] = np.concatenate(all_rows)
    cells["field"], cells["kind"] = np.repeat([fields, kinds], counts, 1)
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
        allowance = min(MAX_VALUE_WORDS, MAX_WORDS // min(max(end - cell, 1), MAX_VALUES))
        while cell < end and values - record.value < MAX_VALUES:
            value = out.values[values]
            value.field, value.kind = cells[order[cell]].field, cells[order[cell]].kind
            value.text, value.word = letters - record.text, words - record.word
            # Two columns of one field make one value.
            while cell < end and cells[order[cell]].field == value.field:
                at = cells[order[cell]].start - 1
                more = True
                while more and value.word_count < allowance:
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
            value.damping = min(1.0, (_UNDAMPED_WORDS / value.word_count) ** _DAMPING_POWER)
            record.hash = combine(record.hash, value.hash)
            values += 1
        record.value_count, record.word_count = values - record.value, words - record.word
        _mark_repeats(out, record)
        cell = end
    return values, words, letters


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
