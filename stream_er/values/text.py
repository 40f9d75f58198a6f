"""Free text."""

import re
from collections.abc import Sequence

from stream_er.values.field import Field
from stream_er.values.fillers import ANY_FILLER, blank
from stream_er.values.folding import ascii_lines, word_lines
from stream_er.values.quantities import in_base_units

# A column that is just called "name" may hold companies.
_LEGAL_FORMS = {
    " limited": " ltd",
    " incorporated": " inc",
    " corporation": " corp",
    " company": " co",
    " l l c": " llc",
    " l l p": " llp",
    " p l c": " plc",
    " g m b h": " gmbh",
}
_LEGAL_FORM = re.compile(f"(?:{'|'.join(_LEGAL_FORMS)})(?![a-z0-9])")


def normalise_text(values: Sequence[str], field: Field) -> list[str]:
    text = ascii_lines(values).replace(" & ", " and ")
    if field.name.endswith("website"):
        text = text.replace("https://", "").replace("http://", "").replace("www.", "")
    text = word_lines(in_base_units(text))
    text = _LEGAL_FORM.sub(lambda form: _LEGAL_FORMS[form[0]], text)
    return blank(text.split("\n"), ANY_FILLER)
