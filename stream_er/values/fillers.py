"""Values that stand for no value."""

import zlib
from collections.abc import Collection

from stream_er.values.wordlists import read_groups

FILLERS = {group: frozenset(entries) for group, entries in read_groups("fillers").items()}
ANY_FILLER = FILLERS["any"]
SQUASHED_FILLERS = frozenset(filler.replace(" ", "") for filler in ANY_FILLER)


def blank(values: list[str], fillers: frozenset[str]) -> list[str]:
    if fillers.isdisjoint(values):
        return values
    return ["" if value in fillers else value for value in values]


def filler_hash(value: str) -> int:
    return zlib.crc32(value.encode())


def blank_hashed(values: list[str], hashes: Collection[int]) -> list[str]:
    return ["" if filler_hash(value) in hashes else value for value in values]
