"""From pairs of rows to their features."""

from typing import Any, NamedTuple

import numpy as np

from stream_er.encoding import Encoded, Encoder
from stream_er.encoding.columns import GENERAL_SLOTS, IDLE
from stream_er.encoding.grams import Grams, dot, empty_grams, read_grams
from stream_er.encoding.layout import DIMENSIONS, prefetch_contents, prefetch_words
from stream_er.kernels import Array, kernel, leaf, prefetch
from stream_er.matching.comparison.alignment import (
    Alignment,
    align_words,
    empty_alignment,
    is_person_name,
)
from stream_er.matching.comparison.features import FIELD_VECTOR, RECORD_VECTOR, Comparisons
from stream_er.matching.comparison.fields import compare_unpaired, compare_values, squash
from stream_er.matching.comparison.people import compare_people
from stream_er.matching.comparison.words import TALLY, TALLY_LENGTH, tally_words
from stream_er.values import Kind

_NAME = int(Kind.NAME)
_PHONE, _EMAIL, _ADDRESS = int(Kind.PHONE), int(Kind.EMAIL), int(Kind.ADDRESS)
# Unpaired values of these kinds are taken to speak of the same thing.
_TELLING_KINDS = 1 << _NAME | 1 << _PHONE | 1 << _EMAIL | 1 << _ADDRESS
_FOUND_SHARE = 0.4  # of an unpaired value's words, from which it counts as evidence
_SUMS = ("weight", "found", "squares", "exact_squares", "shared", "unshared", "information")
_TOTAL = np.dtype([(name, "f8") for name in (*_SUMS, "rarest_shared", "shared_codes", "codes")])


class _Room(NamedTuple):
    """Scratch arrays for the pair in hand, by side."""

    tallies: Array  # of one value
    tally_numbers: Array  # the same memory, to clear it
    totals: Array  # of the record


class Comparer:
    def __init__(self, encoder: Encoder) -> None:
        self._gram_rarity = encoder.statistics.gram_rarity
        self._novelty = encoder.columns.novelty
        self._room = empty_alignment(), empty_grams(), empty_grams()

    def compare(self, encoded: Encoded, lefts: Array, rights: Array) -> Comparisons:
        """Which record of a pair is the left one makes no difference."""
        counts = encoded.records["value_count"]
        most = int(counts[lefts].sum(dtype=np.int64) + counts[rights].sum(dtype=np.int64))
        out = Comparisons(
            np.zeros(len(lefts), RECORD_VECTOR),
            np.zeros(most, FIELD_VECTOR),  # pages that are not used cost nothing
            np.empty(most, np.int32),
            np.zeros(len(lefts) + 1, np.int64),
        )
        _compare(encoded, lefts, rights, self._gram_rarity, self._novelty, *self._room, out)
        return out._replace(fields=out.fields[: out.starts[-1]], slots=out.slots[: out.starts[-1]])


@kernel
def _compare(
    encoded: Encoded,
    lefts: Array,
    rights: Array,
    gram_rarity: Array,
    novelty: Array,
    pair: Alignment,
    own: Grams,
    other: Grams,
    out: Comparisons,
) -> None:
    tallies, totals = np.zeros(2, TALLY), np.zeros(2, _TOTAL)
    room, total_numbers = _Room(tallies, tallies.view(np.float64), totals), totals.view(np.float64)
    own_squares, last = 0.0, len(lefts) - 1
    for line, features in enumerate(out.records):
        prefetch(encoded.records, rights[min(line + 2, last)])
        prefetch_contents(encoded, rights[min(line + 1, last)])
        prefetch_words(encoded, rights[min(line + 1, last)])
        if line == 0 or lefts[line] != lefts[line - 1]:
            own_squares = read_grams(encoded, lefts[line], gram_rarity, own)
        left, right = encoded.records[lefts[line]], encoded.records[rights[line]]
        out.starts[line + 1] = out.starts[line]
        if left.value_count == 0 or right.value_count == 0:
            continue
        squares, grams = read_grams(encoded, rights[line], gram_rarity, other), (own, other)
        if left.hash > right.hash:
            left, right, grams = right, left, (other, own)
        product = dot(*grams)
        features.gram_cosine = product / np.sqrt(own_squares * squares)
        features.gram_containment = product / min(own_squares, squares)
        align_words(encoded, left, right, grams, pair)
        total_numbers[:] = 0
        _compare_fields(encoded, left, right, pair, room, line, out)
        _count_dependent_fields_once(novelty, line, out)
        _compare_wholes(left, right, totals[0], totals[1], features)
        compare_people(encoded, left, right, pair, features)


@leaf
def _compare_fields(
    encoded: Encoded,
    left: Any,
    right: Any,
    pair: Alignment,
    room: _Room,
    line: int,
    out: Comparisons,
) -> None:
    """Walk the two records' values in step, as they are sorted by field."""
    features, used = out.records[line], out.starts[line]
    unpaired_kinds = _unpaired_kinds(encoded, left, right), _unpaired_kinds(encoded, right, left)
    i, j, weights, features.least_similarity = 0, 0, 0.0, 1
    while i < left.value_count or j < right.value_count:
        a = encoded.values[left.value + min(i, left.value_count - 1)]
        b = encoded.values[right.value + min(j, right.value_count - 1)]
        has_a = i < left.value_count and (j == right.value_count or a.field <= b.field)
        has_b = j < right.value_count and (i == left.value_count or b.field <= a.field)
        for k in range(2 * TALLY_LENGTH):
            room.tally_numbers[k] = 0
        for side in range(1 - has_a, 1 + has_b):
            record, value = (right, b) if side else (left, a)
            tally_words(encoded, record, value, side, pair, room.tallies[side])
            _add_to_total(room.tallies[side], value, has_a and has_b, room.totals[side])
        i, j = i + has_a, j + has_b
        field, value, side = out.fields[used], a if has_a else b, 1 - has_a
        if has_a and has_b:
            compare_values(encoded, left, a, right, b, pair, room.tallies, field)
            weight = (min(a.rarity, b.rarity) + 0.1) * min(a.damping, b.damping)
            weights += weight
            features.mean_similarity += weight * field.similarity
            if a.damping > IDLE:
                features.common_fields += 1
                features.least_similarity = min(features.least_similarity, field.similarity)
        else:
            tally, facing = room.tallies[side], unpaired_kinds[1 - side]
            faces_its_kind = facing & _kind_bit(value.kind) & _TELLING_KINDS != 0
            if not (faces_its_kind or tally.found >= _FOUND_SHARE * tally.weight):
                continue  # it is merely missing from the other record
            compare_unpaired(value, side, pair, tally, field)
            field.faces_its_kind = faces_its_kind
        out.slots[used] = value.slot
        used += 1
    out.starts[line + 1] = used
    features.mean_similarity /= max(weights, 1e-9)
    features.least_similarity *= features.common_fields > 0
    features.common_fields = squash(features.common_fields / 3)


@leaf
def _kind_bit(kind: int) -> int:
    return 1 << (_NAME if is_person_name(kind) else kind)


@leaf
def _unpaired_kinds(encoded: Encoded, record: Any, other: Any) -> int:
    kinds, facing, last = 0, other.value, other.value + other.value_count - 1
    for v in range(record.value, record.value + record.value_count):
        value = encoded.values[v]
        while facing < last and encoded.values[facing].field < value.field:
            facing += 1
        if encoded.values[facing].field != value.field:
            kinds |= _kind_bit(value.kind)
    return kinds


@leaf
def _add_to_total(tally: Any, value: Any, is_paired: bool, total: Any) -> None:
    damping = value.damping
    total.weight += tally.weight * damping
    total.found += tally.found * damping
    total.squares += tally.squares * damping**2
    total.exact_squares += tally.exact_squares * damping**2
    total.shared += tally.shared * damping
    total.information += (tally.weight - 0.1 * value.word_count) * damping
    total.unshared += tally.unshared * damping * is_paired
    total.rarest_shared = max(total.rarest_shared, tally.rarest_shared * damping)
    if value.kind != _EMAIL and damping > IDLE:
        total.shared_codes = max(total.shared_codes, tally.shared_codes)
        total.codes = max(total.codes, tally.codes * damping)


@leaf
def _count_dependent_fields_once(novelty: Array, line: int, out: Comparisons) -> None:
    """Each agreeing field keeps the least that any rarer agreeing field leaves of it."""
    total = 0.0
    for i in range(out.starts[line], out.starts[line + 1]):
        field, own, share = out.fields[i], out.slots[i] - GENERAL_SLOTS, 1.0
        if field.agreement > 0 and own >= 0:
            for j in range(out.starts[line], out.starts[line + 1]):
                other, slot = out.fields[j], out.slots[j] - GENERAL_SLOTS
                if slot >= 0 and (other.agreement, j) > (field.agreement, i):
                    share = min(share, 1 - (1 - novelty[own, slot]) * other.similarity)
        field.novel_agreement = field.agreement * share
        total += field.novel_agreement * (1 - field.unpaired / 2)
    out.records[line].agreement = squash(total)


@leaf
def _compare_wholes(left: Any, right: Any, a: Any, b: Any, out: Any) -> None:
    out.word_cosine = np.sqrt(a.exact_squares * b.exact_squares / (a.squares * b.squares))
    out.word_containment = max(a.found / a.weight, b.found / b.weight)
    out.word_coverage = min(a.found / a.weight, b.found / b.weight)
    out.fewer_words = squash(min(left.word_count, right.word_count) / 6)
    out.information = squash(min(a.information, b.information))
    out.shared_rarity = squash(min(a.shared, b.shared))
    out.rarest_shared = min(a.rarest_shared, b.rarest_shared)
    out.unshared_less = squash(min(a.unshared, b.unshared))
    out.unshared_more = squash(max(a.unshared, b.unshared))
    out.shared_codes = max(a.shared_codes, b.shared_codes)
    out.unshared_codes = min(a.codes, b.codes)
    product = 0
    for d in range(DIMENSIONS):
        product += left.embedding[d] * right.embedding[d]
    out.embedding_cosine = product / 127**2
