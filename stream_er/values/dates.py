"""Dates as yyyymmdd, yyyymm or yyyy.

A general date parser would fill gaps from the clock and refuse a mistyped date, which is still
good evidence here.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import lru_cache

from stream_er.values.field import Field
from stream_er.values.fillers import ANY_FILLER, FILLERS, blank
from stream_er.values.folding import ascii_lines, word_lines
from stream_er.values.kinds import Kind
from stream_er.values.wordlists import read_spellings

MONTHS = {name: number.zfill(2) for name, number in read_spellings("months").items()}

_FILLERS = ANY_FILLER | FILLERS["date"]
_LONGEST_DATE = 80
_TIME = re.compile(
    r"(?<!\d)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:gmt|utc)?[+-]\d\d(?::?\d\d)?\b)?"
    r"|(?<=\d{8})t\d{4,6}.*"
)
_FLOAT = re.compile(r"^(\d+)\.0+$")
_PARTS = re.compile(r"\d+|[a-z]+")
_YEAR_LAST = re.compile(r"\s*(\d\d?)[-/ ](\d\d?)[-/ ]\d\d")
# Two-digit years below these are in the 2000s. They are fixed so that a replay gives one result.
_BIRTH_PIVOT, _PIVOT = 30, 50


def normalise_dates(values: Sequence[str], field: Field) -> list[str]:
    text = ascii_lines(values)
    pivot = _BIRTH_PIVOT if field.kind is Kind.BIRTH_DATE else _PIVOT
    dates = [
        digits
        if len(digits) == 8 and line[4::3] == "--" and digits.isdigit() and "00" not in line[5:]
        else _read(line, field.day_first, pivot)
        if len(line) <= _LONGEST_DATE
        else word_lines(line)
        for line, digits in zip(text.split("\n"), text.replace("-", "").split("\n"), strict=True)
    ]
    return blank(dates, _FILLERS)


def is_day_first(values: Iterable[str]) -> bool | None:
    """What the dates that can be read only one way say, if there are any."""
    votes = 0
    for value in values:
        if parts := _YEAR_LAST.match(value):
            votes += (int(parts[1]) > 12) - (int(parts[2]) > 12)
        elif len(value) == 8 and value.isdecimal() and not _is_date(value):
            votes += (int(value[:2]) > 12) - (int(value[2:4]) > 12)
    return votes > 0 if votes else None


@lru_cache(maxsize=1 << 16)
def _read(line: str, day_first: bool, pivot: int) -> str:
    text = _FLOAT.sub(r"\1", _TIME.sub(" ", line).strip())
    parts = _PARTS.findall(text)
    numbers = [part for part in parts if part.isdigit()]
    months = [MONTHS[part] for part in parts if part in MONTHS]
    if numbers and not any(map(int, numbers)):
        return ""
    if months and 1 <= len(numbers) <= 2:
        *day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        # In "mar. 5 mai 2020" the first name is the weekday's.
        return _join(year, months[-1], "".join(day), pivot)
    if len(numbers) == 1:
        return _read_digits(numbers[0], day_first, pivot)
    if len(numbers) == 2:
        month, year = sorted(numbers, key=len)
        if len(year) == 4 and len(month) <= 2 and int(month) <= 12:
            return _join(year, month, "", pivot)
    if len(numbers) >= 3 and len(numbers[0]) == 4:
        return _join(numbers[0], numbers[1], numbers[2], pivot)
    if len(numbers) >= 3:
        first, second, year = numbers[:3]
        if int(first) > 31 and len(year) <= 2:
            return _join(first, second, year, pivot)
        # No country writes the month first with dots.
        return _join(year, *_month_and_day(first, second, day_first or "." in text), pivot)
    return word_lines(line)


def _read_digits(digits: str, day_first: bool, pivot: int) -> str:
    size = len(digits)
    if size == 2:
        return _join(digits, "", "", pivot)
    if size == 5:  # a spreadsheet's day number
        return f"{date(1899, 12, 30) + timedelta(int(digits)):%Y%m%d}"
    if size in (12, 14) and _is_date(digits[:8]):
        return digits[:8]
    if size in (9, 10, 12, 13):  # Unix seconds or milliseconds
        seconds = int(digits if size <= 10 else digits[:-3])
        return f"{date(1970, 1, 1) + timedelta(seconds=seconds):%Y%m%d}"
    if size == 6 and _is_date(digits + "01"):
        return digits
    if size in (6, 7, 8) and not _is_date(digits):
        padded = digits.zfill(8) if size == 7 else digits
        turned = _join(padded[4:], *_month_and_day(padded[:2], padded[2:4], day_first), pivot)
        if _is_date(turned):
            return turned
    return _join(digits[:4], digits[4:6], digits[6:], pivot) if size == 8 else digits


def _month_and_day(first: str, second: str, day_first: bool) -> tuple[str, str]:
    if (int(first) > 12) != (int(second) > 12):
        day_first = int(first) > 12
    return (second, first) if day_first else (first, second)


def _join(year: str, month: str, day: str, pivot: int) -> str:
    """A month or day of zero is unknown."""
    if len(year) == 2:
        year = ("20" if int(year) < pivot else "19") + year
    if day.strip("0"):
        return year + month.zfill(2) + day.zfill(2)
    return year + month.zfill(2) if month.strip("0") else year


def _is_date(digits: str) -> bool:
    return (
        len(digits) == 8
        and "1500" <= digits[:4] <= "2099"
        and "01" <= digits[4:6] <= "12"
        and "01" <= digits[6:] <= "31"
    )
