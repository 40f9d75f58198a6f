"""Any text as lower-case ASCII words.

A column is folded as one string with a line for each value, because a pass over a long string
costs far less than a call for each value. No step looks across a line break.
"""

import html
import re
import string
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from anyascii import anyascii

_ENTITY = re.compile(r"&#?\w{1,32};")
# Normalisation would turn these into letters or spaces that stick to their neighbours.
_MARKS = {ord(mark): " " for mark in "™®©℠"} | {ord("´"): "'"}
# Thai, kana and Hangul are written with no space before or after a number.
_UNSPACED = "[\u0e01-\u0e4e\u3040-\u30ff\uac00-\ud7af]"
_NUMBER_EDGE = re.compile(f"(?<={_UNSPACED})(?=[0-9])|(?<=[0-9])(?={_UNSPACED})")
_STRAY_DOT = re.compile(r"\.(?!(?<=[0-9]\.)[0-9])")
_SPACES = re.compile("  +")
_WRITTEN_UMLAUT = re.compile("e(?<=[aou]e)e*(?=[a-df-z])")
_DOUBLE_A = re.compile("aa+")

_ALPHANUMERIC = (string.ascii_lowercase + string.digits).encode()
_PUNCTUATION_TO_SPACE = bytes(b if b in _ALPHANUMERIC + b".\n" else 32 for b in range(256))
_PUNCTUATION = bytes(b for b in range(256) if b not in _ALPHANUMERIC + b"\n")


def ascii_lines(values: Sequence[str]) -> str:
    """The values in lower-case ASCII with their punctuation, one on each line."""
    text = "\n".join(values)
    if text.count("\n") >= len(values):
        values = [value.replace("\n", " ") for value in values]
        text = "\n".join(values)
    if not text.isascii() or "&" in text:
        text = "\n".join([v if v.isascii() and "&" not in v else _to_ascii(v) for v in values])
    return text.lower()


def word_lines(text: str) -> str:
    """ASCII lines as words between single spaces. Apostrophes join; other punctuation parts."""
    text = text.encode().translate(_PUNCTUATION_TO_SPACE, b"'`").decode()
    if "." in text:
        text = _STRAY_DOT.sub(" ", text)
    return _SPACES.sub(" ", text).replace(" \n", "\n").replace("\n ", "\n").strip(" ")


def words(text: str) -> str:
    """One value as folded words."""
    return word_lines(ascii_lines([text]))


def squash(text: str, keep: bytes = b"") -> str:
    """ASCII lines with only their letters and digits, and the marks in `keep`."""
    return text.encode().translate(None, _PUNCTUATION.translate(None, keep)).decode()


def fold_vowels(text: str) -> str:
    """Make ue, oe, ae and aa agree with ü, ö, ø, ä and å, which have lost their marks by now.

    A final e stays, since Joe is not Jo.
    """
    return _DOUBLE_A.sub("a", _WRITTEN_UMLAUT.sub("", text))


def _to_ascii(value: str) -> str:
    if "&" in value:
        for _ in range(2):  # text is often escaped twice
            value = _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)
        value = value.replace("\n", " ")
    # Word by word, as a long text is mostly plain and its other words repeat.
    return " ".join([word if word.isascii() else _fold(word) for word in value.split(" ")])


@lru_cache(maxsize=1 << 12)
def _fold(word: str) -> str:
    word = word.translate(_MARKS)
    # In pieces, because normalising takes quadratic time over a long run of combining marks.
    pieces = [unicodedata.normalize("NFKC", word[i : i + 500]) for i in range(0, len(word), 500)]
    return "".join(map(_spell, _NUMBER_EDGE.sub(" ", "".join(pieces).casefold())))


@lru_cache(maxsize=1 << 15)
def _spell(character: str) -> str:
    if character.isascii():
        return character
    category = unicodedata.category(character)
    if category == "Sc":
        return "$"
    if category[0] == "Z" or character in "°\x85":
        return " "
    spelling = anyascii(character).replace("\n", " ")
    is_han = unicodedata.name(character, "").startswith("CJK")
    return f" {spelling} " if is_han or category == "So" else spelling
