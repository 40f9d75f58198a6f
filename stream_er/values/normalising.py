"""One spelling for each value."""

import re
from collections.abc import Sequence

from anyascii import anyascii

from stream_er.values.schema import Field


def normalise(values: Sequence[str], field: Field) -> list[str]:
    return [" ".join(re.findall("[a-z0-9]+", anyascii(value).lower())) for value in values]
