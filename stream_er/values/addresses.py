"""Street addresses."""

import re
from collections.abc import Sequence

from stream_er.values.fillers import ANY_FILLER, FILLERS, blank
from stream_er.values.folding import ascii_lines, fold_vowels, word_lines
from stream_er.values.wordlists import read_spellings

STREET_WORDS = read_spellings("streets")

_FILLERS = ANY_FILLER | FILLERS["address"]
_ORDINALS = {
    f"{number}{ending}": str(number) for number in range(300) for ending in ("st", "nd", "rd", "th")
}
_SPELLINGS = STREET_WORDS | _ORDINALS
# German and Dutch join the type to the name: Hauptstraße, Hauptstr. 5, Kerkstraat.
_JOINED_STREET = re.compile(r"str(?<=[a-z]str)(?:asse|aat)?(?![a-z])")
_PO_BOX = re.compile(r"p(?<![a-z0-9]p)(?: o |ost office |o)box\b")


def normalise_addresses(values: Sequence[str]) -> list[str]:
    text = _JOINED_STREET.sub(" st ", ascii_lines(values))
    text = "\n".join(blank(word_lines(text).split("\n"), _FILLERS))
    if "box" in text:
        text = _PO_BOX.sub("po box", text)
    parts = text.replace("\n", " \n ").split(" ")
    return fold_vowels(" ".join(map(_SPELLINGS.get, parts, parts))).split(" \n ")
