"""From a file's bytes to its lines of text."""

import logging
import re
from collections.abc import Iterator
from io import TextIOWrapper
from typing import BinaryIO, TextIO

from stream_er.errors import InputError
from stream_er.records.record import MAX_RAW_BYTES, TOO_LARGE

_log = logging.getLogger(__name__)
_SAMPLE_BYTES = 64 * 1024
_UNDECODED = re.compile("[\udc80-\udcff]")


class _TextFile(TextIOWrapper):
    name = ""  # as the user knows it, though the bytes may come from a copy


def error_at(name: str, line: int, cause: object) -> InputError:
    return InputError(f"{name}, line {line}: {cause}")


def open_text(raw: BinaryIO, name: str, encoding: str | None) -> TextIO:
    """Bytes that do not decode are kept as surrogates, for `check_decoded` to name their line."""
    encoding = encoding or _detect_encoding(raw, name)
    raw.seek(0)
    try:
        file = _TextFile(raw, encoding, errors="surrogateescape", newline="")
    except LookupError:
        raise InputError(f"{name}: there is no text encoding named {encoding!r}") from None
    file.name = name
    return file


def check_decoded(text: str, file: TextIO, line: int) -> None:
    """`text` was read from `file`, and starts on `line`."""
    if not text.isascii() and (found := _UNDECODED.search(text)):
        line += text.count("\n", 0, found.start())
        cause = f"the text is not valid {file.encoding}: correct it, or set input.encoding"
        raise error_at(file.name, line, cause)


def read_lines(file: TextIO) -> Iterator[str]:
    """The lines from the file's start, with their endings. None is longer than the limit."""
    file.seek(0)
    number = 0
    while line := file.readline(MAX_RAW_BYTES + 1):
        number += 1
        if len(line) > MAX_RAW_BYTES:
            raise error_at(file.name, number, TOO_LARGE)
        if not line.isascii():
            check_decoded(line, file, number)
            line = line.lstrip("\ufeff")  # files that were joined have a BOM at each join
        if line != "\x1a":  # the end-of-file mark of DOS
            yield line


def _detect_encoding(raw: BinaryIO, name: str) -> str:
    import chardet  # slow to load, and most commands read no file

    encoding = chardet.detect(
        _telling_lines(raw), encoding_era=chardet.EncodingEra.MODERN_WEB, compat_names=False
    )["encoding"]
    if encoding is None:
        raise InputError(f"{name}: not a known format; if it is text, set input.encoding")
    if not encoding.startswith(("utf", "ascii")):
        _log.warning("%s: read as %s; if that is wrong, set input.encoding", name, encoding)
    return encoding


def _telling_lines(raw: BinaryIO) -> bytes:
    """The first lines that are not plain ASCII. A file's only accent may be on its last line."""
    sample = b""
    while len(sample) < _SAMPLE_BYTES and (block := raw.read(_SAMPLE_BYTES)):
        block += raw.readline(MAX_RAW_BYTES)
        if block.count(0) > len(block) // 8:  # UTF-16 pads plain ASCII with NULs
            sample += block
        elif not block.isascii():
            lines = block.replace(b"\0", b" ").splitlines(keepends=True)
            sample += b"".join([line for line in lines if not line.isascii()])
    return sample
