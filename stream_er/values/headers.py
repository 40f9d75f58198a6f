"""What a column's name alone says about it."""

import re
from functools import lru_cache
from typing import NamedTuple

from stream_er.values.field import Field
from stream_er.values.folding import words
from stream_er.values.kinds import KINDS_BY_NAME, Kind
from stream_er.values.wordlists import read_groups, read_spellings

_CONCEPTS = {
    header: Field(heading.split()[0], KINDS_BY_NAME[heading.split()[1]])
    for header, heading in read_spellings("headers").items()
}
_WORDS = {group: frozenset(entries) for group, entries in read_groups("header_words").items()}
TOPICS = tuple(read_groups("topics"))
_TOPIC_OF = {name: TOPICS.index(topic) for name, topic in read_spellings("topics").items() if name}
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_PARTS = re.compile("[a-z]+|[0-9]+")
_LONGEST_HEADER = 12  # words
# These mean something else beside another word: "sold last", "market cap".
_ONLY_ALONE = frozenset({"first", "last", "middle", "given", "long", "cap", "cp", "land", "cell"})
# These may come before what qualifies them: "date of death", "phone work".
_MAY_LEAD = frozenset({Kind.DATE, Kind.PHONE, Kind.EMAIL, Kind.ADDRESS, Kind.NUMBER})
_ADDRESS_PARTS = frozenset({"address", "house_number", "postcode", "city", "state", "country"})


class Header(NamedTuple):
    field: Field
    concept: str = ""  # the known field that the header names, before any qualifier


@lru_cache(maxsize=1 << 12)
def read_header(column: str) -> Header:
    parts = _PARTS.findall(words(_CAMEL_HUMP.sub(" ", column)))
    plain = "_".join(parts) or column
    if _is_bookkeeping(parts) and (parts or column.isascii()):
        return Header(Field(plain, Kind.IGNORED), "bookkeeping")
    if whole := _CONCEPTS.get("".join(parts)):
        return Header(whole, whole.name)
    is_numbered = len(parts) > 1 and parts[-1] in _WORDS["trailing"] - {"line"}
    numbers = []
    while parts and (parts[-1].isdigit() or parts[-1] in _WORDS["trailing"] | _WORDS["empty"]):
        if any("".join(parts[-size:]) in _CONCEPTS for size in (2, 3)):
            break
        if (last := parts.pop()).isdigit():
            numbers.append(last)
    found = _find_concept(parts) if len(parts) <= _LONGEST_HEADER else None
    if found is None:
        if is_numbered:  # "account number"
            return Header(Field("_".join([*parts, "number"]), Kind.CODE), "code")
        return Header(Field(plain, Kind.TEXT))
    concept, others = found
    qualifiers = [word for word in others if not _is_redundant(word, concept)]
    if concept.name == "id":
        qualifiers = others
    # A second phone or email is one more of the same, but a second address line is not.
    if concept.kind in (Kind.PHONE, Kind.EMAIL, Kind.IDENTIFIER):
        numbers = []
    name = "_".join([*qualifiers, concept.name, *(n for n in numbers if n not in ("0", "1"))])
    return Header(Field(name, concept.kind), concept.name)


@lru_cache(maxsize=1 << 12)
def header_key(column: str) -> str:
    """The same for headers that differ only in letter case or punctuation."""
    return words(column).replace(" ", "") or column


@lru_cache(maxsize=1 << 12)
def topic_of(field_name: str) -> int:
    """The place in `TOPICS` of what a field is about. It is only a hint to the classifier."""
    parts = [part for part in field_name.split("_") if not part.isdigit()]
    endings = ("_".join(parts[start:]) for start in range(len(parts)))
    return next((_TOPIC_OF[ending] for ending in endings if ending in _TOPIC_OF), 0)


def _is_bookkeeping(parts: list[str]) -> bool:
    if not parts or parts[0] == "unnamed" or "".join(parts) in _WORDS["bookkeeping"]:
        return True
    others = set(parts) - _WORDS["storing"]
    return len(others) < len(set(parts)) and others <= _WORDS["when"] | _WORDS["empty"]


def _find_concept(parts: list[str]) -> tuple[Field, list[str]] | None:
    """The longest known header at the end or else at the start, and the words that are left."""
    for start in range(len(parts)):
        concept = _CONCEPTS.get("".join(parts[start:])) or _plural("".join(parts[start:]))
        others = parts[:start]
        if concept and not (
            "".join(parts[start:]) in _ONLY_ALONE and set(others) - _WORDS["empty"]
        ):
            return concept, others
    for end in range(len(parts) - 1, 0, -1):
        concept = _CONCEPTS.get("".join(parts[:end]))
        if concept and concept.kind in _MAY_LEAD and parts[0] not in _ONLY_ALONE:
            return concept, parts[end:]
    return None


def _plural(header: str) -> Field | None:
    return _CONCEPTS.get(header.removesuffix("s")) or _CONCEPTS.get(header.removesuffix("es"))


def _is_redundant(word: str, concept: Field) -> bool:
    if word in _WORDS["empty"] or word in _WORDS["trailing"]:
        return True
    if word == "contact":
        return concept.kind in (Kind.PHONE, Kind.EMAIL)
    if word == "name":
        return concept.kind in (Kind.GIVEN_NAME, Kind.SURNAME)
    parent = _CONCEPTS.get(word) or _plural(word)
    return parent is not None and parent.name == "address" and concept.name in _ADDRESS_PARTS
