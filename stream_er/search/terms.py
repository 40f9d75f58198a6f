"""Text as the terms that the search index holds, the same for a record and for a query.

Words are transliterated to lower-case ASCII, so case, accents and script do not matter. Scripts
that put no space between words are also kept as they are written, one term for each character.
"""

import re
import unicodedata
from collections.abc import Sequence

from stream_er.values.folding import ascii_lines, word_lines

# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and Hangul, without their digits and punctuation.
_UNSPACED = re.compile(
    "([\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u0f40-\u0fbc\u1000-\u103f\u1780-\u17d3\u3005"
    "\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff"
    "\U00020000-\U000323af]+)"
)
# Hebrew and Arabic vowel signs, which most writers leave out, and marks that cannot be seen.
_OPTIONAL = re.compile("[\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u0652\u0640\u00ad\u200c-\u200f]")
_PIECE = re.compile(r"(?s).{1,500}(?!\S)|.{1,500}")


def spellings(values: Sequence[str]) -> list[str]:
    """Each value as ASCII words between single spaces."""
    spaced = [text if text.isascii() else " ".join(_parts(text)) for text in values]
    return word_lines(ascii_lines(spaced).replace(".", " ")).split("\n") if values else []


def split_unspaced(text: str) -> tuple[str, list[str]]:
    """The text that is in scripts with spaces, and each run of characters that is not."""
    parts = _parts(text)
    return " ".join(parts[::2]), parts[1::2]


def _parts(text: str) -> list[str]:
    """Spaced and unspaced text in turn."""
    # In pieces, because normalising takes quadratic time over a long run of combining marks.
    composed = "".join(unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text))
    return _UNSPACED.split(_OPTIONAL.sub("", composed))
