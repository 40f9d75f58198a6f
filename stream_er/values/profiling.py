"""What a column's values look like."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property

from stream_er.values.addresses import normalise_addresses
from stream_er.values.dates import MONTHS
from stream_er.values.fillers import ANY_FILLER
from stream_er.values.folding import ascii_lines, word_lines
from stream_er.values.listings import is_listing
from stream_er.values.names import nickname_pairs, normalise_names
from stream_er.values.quantities import read_number
from stream_er.values.wordlists import read_groups

_CLUES = {group: frozenset(entries) for group, entries in read_groups("clues").items()}
_STATES = frozenset({"ct"})  # "Hartford, CT" is no court
_LONGEST_VALUE = 120  # the start of a long value tells enough
_YEAR = r"(?:1[5-9]|20)\d\d"
_MONTH = f"(?:{'|'.join(MONTHS)})"
_SHAPES = {
    "email": r".*[^@ ]@[^@ ]+\.[a-z]{2,}.*",
    "link": r"(?:https?://|www\.)\S+|[a-z][\w.-]*(?:/[^\s/]+){2,}/?",
    "date": (
        rf"(?:{_YEAR}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:{_YEAR}|\d\d)"
        rf"|{_YEAR}(?:0\d|1[0-2])[0-3]\d(?:\.0)?"
        rf"|(?:[a-z]+,? )?(?:\d\d?[a-z.]*[- ]?(?:de )?{_MONTH}|{_MONTH}\.? \d\d?[a-z]*)"
        rf"[-., ]*(?:de )?\d{{2,4}})(?:[t ,]+\d\d?:.*)?"
    ),
    "year": rf"\W*{_YEAR}(?:\.0)?\W*",
    # A time of day other than midnight, or Unix time from 2011 to 2033.
    "moment": r".*\d[t ,]+(?!00?:00(?::00)?(?![:\d]))\d\d?:\d\d.*|1[3-9]\d{8}(?:\d{3}|\.\d+)?",
    "phone": r"(?=(?:\D*\d){9})(?:\+[\d ()./-]{8,20}|\(?\d{2,5}[ )./-]+\d{3,4}[ .-]?\d{4}"
    r"|0\d{1,4}(?:[ ./-]\d{2,8}){1,4})(?: ?(?:x|ext)\.? ?\d+)?",
    "bare phone": r"\d{9,12}(?:\.0)?",
    "degrees": r"-?(?:1[0-7]\d|[1-9]\d?)\.\d{4,}",
    "integer": r"\d+(?:\.0)?",
    "token": r"\{?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?|(?=.*[a-f])[0-9a-f]{16,}",
    "code": r"(?=.*\d)(?:[a-z0-9#._/-]{1,40}"
    r"|[a-z0-9]{1,4}(?:[ -][a-z0-9]{0,2}\d[a-z0-9]{0,3}){1,4})",
    "surname first": r"[a-z'-]{2,}(?: [a-z'-]+)?, ?[a-z'-]{3,}(?: [a-z]+\.?)?",
    "postcode": r"[a-z]{1,2}\d[a-z\d]{0,2} ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d|\d{4} ?[a-z]{2}",
}


@cache
def _pattern(shape: str) -> re.Pattern[str]:
    return re.compile(_SHAPES[shape])


@cache
def given_names() -> frozenset[str]:
    return _CLUES["given"].union(*nickname_pairs()) - _CLUES["surname"]


class ColumnProfile:
    """Shares of a sample of one column's values, leaving out the fillers."""

    def __init__(self, values: Sequence[str]) -> None:
        text = ascii_lines([value[:_LONGEST_VALUE].strip() for value in values])
        pairs = zip(text.split("\n"), word_lines(text).split("\n"), strict=True)
        kept = [(line, words) for line, words in pairs if words and words not in ANY_FILLER]
        self.lines = [line for line, _ in kept]
        self.words = [words.split(" ") for _, words in kept]
        self.size = len(kept)
        self.distinct = len(set(self.lines))

    def shaped(self, shape: str) -> float:
        return self._share(_pattern(shape).fullmatch, self.lines)

    @cached_property
    def numbers(self) -> float:
        return self._share(read_number, self.lines)

    @cached_property
    def with_digits(self) -> float:
        return self._share(re.compile(r"\d").search, self.lines)

    @cached_property
    def mean_words(self) -> float:
        return sum(map(len, self.words)) / max(self.size, 1)

    @cached_property
    def mean_length(self) -> float:
        return sum(len(line.removesuffix(".0")) for line in self.lines) / max(self.size, 1)

    @cached_property
    def given_names(self) -> float:
        return self._share(given_names().__contains__, self._names)

    @cached_property
    def common_surnames(self) -> int:
        return len(_CLUES["surname"].intersection(self._names))

    @cached_property
    def integers(self) -> list[int]:
        is_integer = _pattern("integer").fullmatch
        return [int(line.removesuffix(".0")) for line in self.lines if is_integer(line)]

    @cached_property
    def of_one_length(self) -> float:
        lengths = Counter(len("".join(parts).removesuffix(".0")) for parts in self.words)
        return max(lengths.values(), default=0) / max(self.size, 1)

    @cached_property
    def whole_names(self) -> float:
        """Two to four words, with a given name first or, as in "Venn, Orla", last."""

        def is_whole_name(name: str) -> bool:
            parts = name.split(" ")
            return 2 <= len(parts) <= 4 and not given_names().isdisjoint((parts[0], parts[-1]))

        return self._share(is_whole_name, self._names)

    @cached_property
    def whole_records(self) -> float:
        """A given name first, then a little more of a name, and then details with numbers."""

        def is_whole_record(parts: list[str]) -> bool:
            first_number = next((at for at, part in enumerate(parts) if not part.isalpha()), 0)
            return 2 <= first_number <= 6 and len(parts) >= 4 and parts[0] in given_names()

        firsts = {parts[0]: parts for parts in self.words}  # so that one brand counts once
        return sum(map(is_whole_record, firsts.values())) / max(len(firsts), 20)

    @cached_property
    def listings(self) -> float:
        return self._share(is_listing, self.lines)

    @cached_property
    def lists(self) -> float:
        return self._share(re.compile(r"[;|&]| and |\w \w+, \w+\.? \w|,.*,").search, self.lines)

    @cached_property
    def addresses(self) -> float:
        def is_address(address: str) -> bool:
            parts = address.split(" ")
            if 2 <= len(parts) <= 4 and parts[-1] in _CLUES["street"] - _STATES:
                return True
            has_number = parts[0][:1].isdigit() or parts[-1][:1].isdigit()
            return has_number and len(parts) <= 12 and not _CLUES["street"].isdisjoint(parts)

        return self._share(is_address, normalise_addresses(self.lines))

    @cached_property
    def companies(self) -> float:
        forms = [parts[-1] for parts in self.words if 2 <= len(parts) <= 8]
        return sum(form in _CLUES["company"] for form in forms) / max(self.size, 1)

    @cached_property
    def _names(self) -> list[str]:
        """Each name once, so that a few common labels cannot pass for a column of names."""
        return list(set(normalise_names(self.lines)))

    @staticmethod
    def _share(test: Callable[[str], object], values: Sequence[str]) -> float:
        return sum(1 for value in values if test(value)) / max(len(values), 1)
