"""Numbers as one decimal word, which starts with a minus if the number is negative."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from stream_er.values.fillers import ANY_FILLER, blank
from stream_er.values.folding import ascii_lines, word_lines

# Zero is what most systems store for an unknown price, year, weight or position.
_FILLERS = ANY_FILLER | {"0"}
_LONGEST_NUMBER = 64
_CURRENCY = re.compile(r"\b(?:usd|eur|gbp|chf|cad|aud|jpy|inr|sek|nok|dkk|pln|kr|zl|us|r(?=\$))\b")
_SHAPE = re.compile(r"([.,]?\d+|\d+[.,]\d+|\d{1,3}(?:[., ']\d\d\d?)+(?:[.,]\d+)?)(e[+-]?\d\d?)?")
_DEGREES = re.compile(r"\s*([-+]?(?:\d{1,3}\.?|\d{0,3}\.\d{1,20}))\s*(?:deg)?\s*([nsew]?)\s*")
_UNITS = {
    **{unit: ("ml", factor) for unit, factor in (("ml", 1), ("cl", 10), ("l", 1000))},
    **{unit: ("mg", factor) for unit, factor in (("mg", 1), ("g", 1000), ("kg", 10**6))},
    **{unit: ("mm", factor) for unit, factor in (("mm", 1), ("cm", 10))},
}
_MEASURE = re.compile(rf"^(\d{{1,9}}(?:\.\d{{1,9}})?) ?({'|'.join(_UNITS)})$", re.MULTILINE)
# Ledgers also put the minus last, or the number in brackets. `12,-` is twelve and no cents.
_NEGATIVE = re.compile(r"[^\d]*-[^\d]*[\d.,].*|.*\d ?-\s*|[^\d]*\(.*\d.*\)\s*")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def normalise_numbers(values: Sequence[str], decimal_comma: bool) -> list[str]:
    numbers = [
        line.lstrip("0") if line.isdigit() else _number_or_words(line, decimal_comma)
        for line in ascii_lines(values).split("\n")
    ]
    return blank(numbers, _FILLERS)


def normalise_coordinates(values: Sequence[str]) -> list[str]:
    """Thousandths of a degree, about 100 m, counted from -180 so that none is negative.

    Further digits differ between two readings of one place, and would pass for rare evidence.
    """
    degrees = map(_DEGREES.fullmatch, ascii_lines(values).replace(",", ".").split("\n"))
    signed = (
        float(found[1]) * (-1 if found[2] in ("s", "w") else 1) if found else 0 for found in degrees
    )
    return [str(round((number + 180) % 360 * 1000)) if number else "" for number in signed]


def read_number(line: str, decimal_comma: bool = False) -> str | None:
    """The canonical spelling of a lower-case ASCII number, or None if it is something else."""
    whole, _, fraction = line.partition(".")
    if decimal_comma or not (whole.isdigit() and fraction.isdigit()):
        shape = _shape(line)
        if shape is None:
            return None
        digits = shape[1].replace(" ", "").replace("'", "")
        mark = _decimal_mark(digits) or ("," if decimal_comma else ".")
        digits = digits.replace("." if mark == "," else ",", "").replace(",", ".")
        if digits.count(".") > 1:
            return None
        if shape[2]:
            digits = format(Decimal(digits + shape[2]), "f")
        whole, _, fraction = digits.partition(".")
    whole, fraction = whole.lstrip("0") or "0", fraction.rstrip("0")
    return f"{whole}.{fraction}" if fraction else whole


def in_base_units(text: str) -> str:
    """Lines that are only a metric measure, in one unit, so that `75 cl` and `0.75l` agree."""
    return _MEASURE.sub(_in_base_unit, text)


def _in_base_unit(measure: re.Match[str]) -> str:
    unit, factor = _UNITS[measure[2]]
    return f"{(Decimal(measure[1]) * factor).normalize():f} {unit}"


def has_decimal_comma(values: Iterable[str]) -> bool:
    """What the numbers that can be read only one way say."""
    shapes = map(_shape, ascii_lines(list(values)).split("\n"))
    marks = [_decimal_mark(shape[1]) for shape in shapes if shape]
    return marks.count(",") > marks.count(".")


def _number_or_words(line: str, decimal_comma: bool) -> str:
    number = line and read_number(line, decimal_comma)
    if not number:
        return line and word_lines(in_base_units(line))
    return f"-{number}" if number != "0" and _NEGATIVE.fullmatch(line) else number


def _shape(line: str) -> re.Match[str] | None:
    if len(line) > _LONGEST_NUMBER:
        return None
    return _SHAPE.fullmatch(_CURRENCY.sub("", line).lstrip(" $(+-").rstrip(" $)%.,-"))


def _decimal_mark(digits: str) -> str | None:
    """The mark that must be the decimal one in this number, if only one can be."""
    position = max(digits.rfind("."), digits.rfind(","))
    if position < 0 or _THOUSANDS.fullmatch(digits):
        return None
    last = digits[position]
    if digits.count(last) > 1 and len(digits) - position == 4:
        return "," if last == "." else "."
    return last
