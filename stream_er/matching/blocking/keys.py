"""A record's keys: the buckets in which it is filed and looks for candidates.

MinHash bands find records that are alike all over. Rare words and whole values find those that
share one telling detail. Pairs of words stay rare in a store where single words no longer are.
"""

import numpy as np

from stream_er.encoding.columns import IDLE
from stream_er.encoding.layout import MAX_WORDS, Encoded
from stream_er.kernels import Array, combine, keep_best, kernel, leaf

_WORD_KEYS = 16
_VALUE_KEYS = 6
_PAIRED_WORDS = 6
_SHORT_WORD = 9  # letters; in a large store such a word can be common, though training missed it
_MIN_BANDS = 4
_OTHER_KEYS = 1 + _WORD_KEYS + _VALUE_KEYS + _PAIRED_WORDS * (_PAIRED_WORDS - 1) // 2


@kernel
def with_exact_keys(encoded: Encoded, rows: Array, band_keys: Array) -> Array:
    """One line of keys for each row, padded with zeros."""
    band_count = band_keys.shape[1]
    keys = np.zeros((len(rows), band_count + _OTHER_KEYS), np.uint32)
    hashes, rarities = np.empty(MAX_WORDS, np.int64), np.empty(MAX_WORDS, np.float32)
    for line, row in enumerate(rows):
        record = encoded.records[row]
        if record.value_count == 0:
            continue
        keys[line, 0], used = record.hash, 1

        kept = 0
        for w in range(record.word, record.word + record.word_count):
            word = encoded.words[w]
            value = encoded.values[record.value + word.value]
            if not word.repeated and value.damping > IDLE:
                weight = word.rarity * value.damping
                kept = keep_best(hashes, rarities, kept, _WORD_KEYS, word.hash, weight)
        for i in range(kept):
            keys[line, used + i] = hashes[i]
        used += kept

        kept = 0
        for v in range(record.value, record.value + record.value_count):
            value = encoded.values[v]
            if value.word_count > 1 and value.damping > IDLE:
                kept = keep_best(hashes, rarities, kept, _VALUE_KEYS, value.hash, value.rarity)
        for i in range(kept):
            keys[line, used + i] = hashes[i]
        used += kept

        kept = _words_to_pair(encoded, row, hashes, rarities)
        for i in range(kept):
            for j in range(i):
                keys[line, used] = combine(min(hashes[i], hashes[j]), max(hashes[i], hashes[j]))
                used += 1

        # Pairs from many fields outlast slips as bands do, and their buckets are smaller.
        replaced = kept * (kept - 1) * 2 // 5
        for b in range(max(min(band_count, _MIN_BANDS), band_count - replaced)):
            keys[line, used + b] = band_keys[line, b]
    return keys


@leaf
def _words_to_pair(encoded: Encoded, row: int, hashes: Array, rarities: Array) -> int:
    """Each value's rarest word, leaving out long unknown ones, which need no partner."""
    record = encoded.records[row]
    kept = 0
    for v in range(record.value, record.value + record.value_count):
        first = record.word + encoded.values[v].word
        best = -1
        for w in range(first, first + encoded.values[v].word_count):
            word = encoded.words[w]
            if not word.repeated and (word.rarity < 1 or word.length <= _SHORT_WORD):
                best = w if best < 0 or word.rarity > encoded.words[best].rarity else best
        if best >= 0 and encoded.values[v].damping > IDLE:
            word = encoded.words[best]
            kept = keep_best(hashes, rarities, kept, _PAIRED_WORDS, word.hash, word.rarity)
    return kept
