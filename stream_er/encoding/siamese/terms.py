"""What a tower reads: weighted rows of one table, which are called terms.

A number is its position and a constant. A date is a point on a quarter circle. A category is one
row. Text is its hashed letter 3-grams, weighted by rarity, and all text towers share those rows.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_er.encoding.layout import Encoded
from stream_er.encoding.lookup import Lookup, position
from stream_er.kernels import Array, kernel, leaf, mix

TEXT, NUMBER, DATE, CATEGORY = range(4)  # the types of tower; bundles store these numbers
GRAM_BUCKETS = 8192
# The table has the gram buckets, then two rows for each tower, then one for each category.
SCALE_ROWS = 2
# These bound the cost of a record, and so of a training step.
_MAX_VALUE_TERMS, _MAX_RECORD_TERMS = 160, 1000
_ZERO, _NINE, _POINT = b"09."


class Reading(NamedTuple):
    """`Towers`, as kernels take it."""

    fields: Lookup
    types: Array
    centres: Array
    spreads: Array
    categories: Lookup
    gram_rarity: Array


class Terms(NamedTuple):
    slots: Array  # the record's row times the number of towers, plus the tower
    table_rows: Array
    weights: Array


@kernel
def read_terms(encoded: Encoded, reading: Reading) -> Terms:
    """A value that has no tower, or that its tower cannot read, goes to the last one as text."""
    room = 0
    for record in encoded.records:
        for v in range(record.value, record.value + record.value_count):
            room += max(SCALE_ROWS, _letters_read(record, encoded.values[v]))
    slots, rows = np.empty(room, np.int64), np.empty(room, np.int32)
    weights = np.empty(room, np.float32)
    tower_count, end = len(reading.types), 0
    for row in range(len(encoded.records)):
        record = encoded.records[row]
        for v in range(record.value, record.value + record.value_count):
            value, start = encoded.values[v], end
            tower = position(reading.fields, value.field)
            form = reading.types[tower] if tower >= 0 else TEXT
            category = position(reading.categories, value.hash) if form == CATEGORY else -1
            size = _magnitude(encoded.text, record, value, form)
            if category >= 0:
                rows[end], weights[end] = GRAM_BUCKETS + SCALE_ROWS * tower_count + category, 1
                end += 1
            elif np.isfinite(size):
                place = min(
                    1.0, max(-1.0, (size - reading.centres[tower]) / reading.spreads[tower])
                )
                angle = (place + 1) * np.pi / 4
                rows[end] = GRAM_BUCKETS + SCALE_ROWS * tower
                rows[end + 1] = rows[end] + 1
                weights[end] = np.cos(angle) if form == DATE else place
                weights[end + 1] = np.sin(angle) if form == DATE else 1.0
                end += SCALE_ROWS
            else:
                if tower < 0 or form != TEXT:
                    tower = tower_count - 1
                end = _add_grams(encoded.text, record, value, reading, rows, weights, end)
            slots[start:end] = row * tower_count + tower
    return Terms(slots[:end], rows[:end], weights[:end])


@kernel
def magnitudes(encoded: Encoded, rows: Array, values: Array, form: int) -> Array:
    """Those values, of the records `rows`, as numbers or dates. What is neither is NaN."""
    found = np.empty(len(values))
    for i in range(len(values)):
        record, value = encoded.records[rows[i]], encoded.values[values[i]]
        found[i] = _magnitude(encoded.text, record, value, form)
    return found


@leaf
def _letters_read(record: Any, value: Any) -> int:
    return min(value.length, _MAX_VALUE_TERMS, _MAX_RECORD_TERMS // record.value_count)


@leaf
def _magnitude(text: Array, record: Any, value: Any, form: int) -> float:
    """A date in years, or a number's logarithm, since prices and counts have long tails."""
    if (form != NUMBER and form != DATE) or value.word_count != 1:
        return np.nan
    digits, divisor, is_fraction = 0.0, 1.0, False
    for at in range(record.text + value.text, record.text + value.text + value.length):
        if _ZERO <= text[at] <= _NINE:
            digits = 10 * digits + (text[at] - _ZERO)
            divisor *= 10 if is_fraction else 1
        elif text[at] == _POINT and form == NUMBER and not is_fraction:
            is_fraction = True
        else:
            return np.nan
    if form == NUMBER:
        return np.log1p(digits / divisor)
    if value.length == 4:
        return digits + 0.5
    if value.length == 6:
        return digits // 100 + (digits % 100 - 0.5) / 12
    if value.length == 8:
        return digits // 10_000 + (digits // 100 % 100 - 1 + (digits % 100 - 0.5) / 31) / 12
    return np.nan


@leaf
def _add_grams(
    text: Array, record: Any, value: Any, reading: Reading, rows: Array, weights: Array, end: int
) -> int:
    """Append the value's grams, scaled to unit length, and return the new end."""
    start, count, squares = record.text + value.text, _letters_read(record, value), 0.0
    gram = text[start] & 0xFFFFFF
    for i in range(count):
        gram = (gram << 8 | (text[start + i + 1] if i + 1 < value.length else 0)) & 0xFFFFFF
        rows[end + i] = mix(gram) % GRAM_BUCKETS
        weights[end + i] = reading.gram_rarity[rows[end + i]]
        squares += weights[end + i] ** 2
    for i in range(count):
        weights[end + i] /= np.sqrt(squares + 1e-20)
    return end + count
