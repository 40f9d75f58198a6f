"""Phone numbers as national digits, since most sources do not say which country they mean."""

import re
from collections.abc import Sequence
from functools import lru_cache

from stream_er.values.fillers import FILLERS, blank
from stream_er.values.folding import ascii_lines, squash

_FILLERS = FILLERS["phone"] | {digit * size for digit in "123456789" for size in range(4, 16)}
_FLOAT_END = re.compile(r"\.0(?= *(?:$|[,;|]))", re.MULTILINE)
_EXTENSION = re.compile(r"(?<=\d),?(?:extension|extn?|x|#|poste|durchwahl|dw)\d{1,6}(?!\d)")
_NUMBER = re.compile(r"\+?\d{4,}")
_NORTH_AMERICAN = re.compile(r"1[2-9]\d{9}")
_RUSSIAN = re.compile(r"[78][3489]\d{9}")
_LONGEST_NUMBER = 17


def normalise_phones(values: Sequence[str]) -> list[str]:
    text = _FLOAT_END.sub("", ascii_lines(values)).replace(" / ", "/")
    phones = [
        line.lstrip("0") if 4 <= len(line) <= 10 and line.isdigit() else _read(line)
        for line in squash(text, keep=b"+,;|#/").split("\n")
    ]
    return blank(phones, _FILLERS)


def with_countries(phones: list[str], values: Sequence[str]) -> list[str]:
    """The normalised phones, with a last word such as `+44` where one names its country."""
    return [
        f"{phone} +{country}" if phone and "+" in value and (country := _country(value)) else phone
        for phone, value in zip(phones, values, strict=True)
    ]


def _country(value: str) -> str:
    digits = "".join(filter(str.isdecimal, value[value.index("+") :][:8]))
    return digits.removesuffix(_without_country(digits)) if value.count("+") == 1 else ""


def _read(line: str) -> str:
    """One word for each number in the line."""
    # A slash follows an area code, or parts two whole numbers.
    sizes = [len(part) for part in line.split("/")]
    parted = min(sizes) >= 7 or sizes[0] >= 10
    line = _EXTENSION.sub(";", line.replace("/", ";" if parted else ""))
    numbers = map(_national, _NUMBER.findall(line))
    return " ".join(number for number in numbers if number and number not in _FILLERS)


def _national(number: str) -> str:
    if len(number) > _LONGEST_NUMBER:
        return number.lstrip("+")
    if number.startswith("011") and len(number) >= 14:  # dialled from North America
        number = "+" + number[3:]
    if number.startswith(("+", "00")):
        number = _without_country(number.lstrip("+0"))
    number = number.lstrip("0")
    # These steps are guesses, so every spelling of a number must go through them.
    if _NORTH_AMERICAN.fullmatch(number) or _RUSSIAN.fullmatch(number):
        return number[1:]
    if len(number) > 10 and _is_international(number):
        return _without_country(number).lstrip("0")
    return number


def _without_country(digits: str) -> str:
    codes = _country_codes()
    return next((digits[size:] for size in (1, 2, 3) if digits[:size] in codes), digits)


@lru_cache(maxsize=1)
def _country_codes() -> frozenset[str]:
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

    return frozenset(map(str, COUNTRY_CODE_TO_REGION_CODE))


@lru_cache(maxsize=1 << 14)
def _is_international(digits: str) -> bool:
    """Whether this is a valid number that has lost its plus sign, as in a spreadsheet."""
    import phonenumbers

    try:
        return phonenumbers.is_valid_number(phonenumbers.parse("+" + digits))
    except phonenumbers.NumberParseException:
        return False
