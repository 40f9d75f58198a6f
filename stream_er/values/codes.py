"""Codes and identifiers, each as one word."""

import re
from collections.abc import Sequence

from stream_er.values.field import Field
from stream_er.values.fillers import FILLERS, SQUASHED_FILLERS, blank
from stream_er.values.folding import ascii_lines, squash
from stream_er.values.kinds import Kind

# Squashed, "n d" and "k a" would be North Dakota and Karnataka.
_CODE_FILLERS = (SQUASHED_FILLERS | FILLERS["code"]) - {"nd", "ka", "19000101"}
_IDENTIFIER_FILLERS = _CODE_FILLERS | FILLERS["identifier"]
_FLOAT_END = re.compile(r"\.0(?<=\d\.0)(?= *(?:$|[,;|]))", re.MULTILINE)
_ZIP_PLUS_FOUR = re.compile(r"-(?<=\d{5}-)\d{4}\b")
_GROUPED_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+")
_SEPARATORS = re.compile("[,;|]")


def normalise_codes(values: Sequence[str], field: Field) -> list[str]:
    fillers = _IDENTIFIER_FILLERS if field.kind is Kind.IDENTIFIER else _CODE_FILLERS
    text = _FLOAT_END.sub("", ascii_lines(values))
    if field.name.endswith("postcode"):
        text = _ZIP_PLUS_FOUR.sub("", text)
    codes = [
        # A spreadsheet strips leading zeros, so no source may rely on them.
        line.lstrip("0") if line.isalnum() else line and _read_list(line, fillers)
        for line in squash(text, keep=b",;|").split("\n")
    ]
    return blank(codes, fillers)


def _read_list(line: str, fillers: frozenset[str]) -> str:
    if _GROUPED_NUMBER.fullmatch(line):
        line = line.replace(",", "")
    codes = (code.lstrip("0") for code in _SEPARATORS.split(line))
    return " ".join(code for code in codes if code and code not in fillers)
