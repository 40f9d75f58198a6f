"""One text for each single value, whichever format or library it came from."""

import re
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Any

from stream_er.errors import InputError
from stream_er.records.record import MAX_KEY_LENGTH

_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_DIGITS = 4000  # Python refuses to print an integer much longer than this
# By a float's size in bytes: the first whole number that its neighbour also rounds to.
_FIRST_INEXACT = {2: 2**11, 4: 2**24, 8: 2**53}


def clean_text(text: str) -> str:
    """Stripped, and free of NULs and of lone surrogates, which UTF-8 cannot hold."""
    if not text.isascii():
        text = _SURROGATE.sub("\ufffd", text)
    return text.replace("\0", " ").strip()


def scalar_text(value: Any) -> str:
    """The value as text, or "" if it is missing."""
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, str):
        return clean_text(value)
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value) if value.bit_length() < 1000 else _decimal_text(Decimal(value))
    if isinstance(value, float):
        return _decimal_text(Decimal(float.__repr__(value)))
    if isinstance(value, Decimal):
        return _decimal_text(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas, which need not be installed
        return ""
    if isinstance(value, datetime) and value.tzinfo is None and value.time() == time():
        return value.date().isoformat()  # data frames keep a plain date as its midnight
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray):
        return _bytes_text(value)
    if hasattr(value, "dtype"):
        return _numpy_text(value)
    return clean_text(str(value))


def key_text(value: Any, part: str) -> str:
    """An id or a source as text, or "" if it is missing.

    Whatever would let two different ids become one text is refused, since the second record
    would replace the first.
    """
    if isinstance(value, str) and ("\0" in value or _SURROGATE.search(value)):
        raise InputError(f"the {part} holds a NUL or a lone surrogate")
    if isinstance(value, bool):
        raise InputError(f"the {part} must be text or a number, not true or false")
    text = scalar_text(value)
    is_float = isinstance(value, float) or getattr(getattr(value, "dtype", None), "kind", "") == "f"
    if text and is_float and _may_be_rounded(value, text):
        raise InputError(
            f"the {part} is a floating-point number that may have lost digits: give it as text"
        )
    if len(text) > MAX_KEY_LENGTH:
        raise InputError(f"the {part} is longer than the limit of {MAX_KEY_LENGTH} characters")
    return text


def _may_be_rounded(number: Any, text: str) -> bool:
    if "." in text:
        return len(text.replace(".", "").lstrip("-0")) > 15
    return abs(float(number)) >= _FIRST_INEXACT.get(getattr(number, "itemsize", 8), 2**53)


def _decimal_text(number: Decimal) -> str:
    """Plain digits, with no exponent and no trailing zeros: 7.0 is "7"."""
    if number.is_nan():
        return ""
    if not number:
        return "0"
    if abs(number.adjusted()) > _MAX_DIGITS:
        raise InputError(f"a number has more than {_MAX_DIGITS} digits")
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _bytes_text(value: bytes | bytearray) -> str:
    """Older Parquet files keep text as bytes. Real binary, such as a UUID, becomes hex."""
    try:
        return value.hex() if 0 in value else value.decode().strip()
    except UnicodeDecodeError:
        return value.hex()


def _numpy_text(value: Any) -> str:
    if value.dtype.kind == "f":
        return _decimal_text(Decimal(str(value)))  # `item` would turn 0.1 into 0.10000000149
    if value.dtype.kind in "Mm":
        value = value.astype(f"{value.dtype.kind}8[us]")  # nanoseconds come out as an integer
    return scalar_text(value.item())
