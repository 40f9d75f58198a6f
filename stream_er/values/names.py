"""People's names."""

from collections.abc import Iterable, Sequence
from functools import cache

from stream_er.values.fillers import ANY_FILLER, FILLERS
from stream_er.values.folding import ascii_lines, fold_vowels, word_lines
from stream_er.values.wordlists import read_groups, read_spellings

_TITLES = {place: frozenset(titles) for place, titles in read_groups("titles").items()}
_GENERATIONS = read_spellings("generations")
_NOT_NAMES = frozenset(_GENERATIONS).union(*_TITLES.values())
_SUFFIXES = frozenset(_GENERATIONS).union(_GENERATIONS.values(), _TITLES["after"])
_FILLERS = (ANY_FILLER | FILLERS["name"]) - FILLERS["always names"]


def normalise_names(values: Sequence[str]) -> list[str]:
    text = ascii_lines(values)
    if "," in text:
        text = "\n".join([_given_name_first(line) for line in text.split("\n")])
    text = word_lines(text)
    names = text.split("\n")
    if " " in text:
        names = [_without_titles(name) if " " in name else name for name in names]
    if not _FILLERS.isdisjoint(names):
        names = [
            "" if name in _FILLERS and not _is_real(name, value) else name
            for name, value in zip(names, values, strict=True)
        ]
    return fold_vowels("\n".join(names)).split("\n")


@cache
def nickname_pairs() -> Iterable[tuple[str, str]]:
    """Given names with their nicknames, both normalised, in a fixed order."""
    from nicknames import NickNamer

    lookup = NickNamer().nickname_lookup
    names = normalise_names([name.title() for name in lookup for _ in lookup[name]])
    nicknames = normalise_names([short.title() for name in lookup for short in lookup[name]])
    pairs = zip(names, nicknames, strict=True)
    return tuple(sorted({pair for pair in pairs if all(pair) and pair[0] != pair[1]}))


def _given_name_first(name: str) -> str:
    """`Venn, Hal, Jr` and `Venn Jr, Hal` are `Hal Venn Jr`. In `Hal Venn, Jr` nothing moves."""
    surname, *parts = name.split(",")
    is_suffix = [_SUFFIXES.issuperset(word_lines(part).split()) for part in parts]
    if is_suffix.count(False) != 1:
        return name
    given = parts.pop(is_suffix.index(False)).split()
    ending = [given.pop()] if len(given) > 1 and given[-1].rstrip(".") in _SUFFIXES else []
    return " ".join([*given, surname, *ending, *parts])


def _is_real(name: str, as_written: str) -> bool:
    """Null is a surname, but NULL and null come from a database."""
    return name.title() in FILLERS["real names"] and name.title() in as_written


def _without_titles(name: str) -> str:
    parts = name.split(" ")
    if _NOT_NAMES.isdisjoint(parts):
        return name
    start, end = 0, len(parts)
    while start < end - 1 and parts[start] in _TITLES["before"]:
        start += 1
    while start < end - 1 and parts[end - 1] in _TITLES["after"]:
        end -= 1
    rest = [part for part in parts[start + 1 : end] if part not in _TITLES["anywhere"]]
    return " ".join([parts[start], *map(_GENERATIONS.get, rest, rest)])
