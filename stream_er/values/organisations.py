"""Names of companies and other bodies."""

import re
from collections.abc import Sequence
from functools import cache

from stream_er.values.fillers import ANY_FILLER, FILLERS, blank
from stream_er.values.folding import ascii_lines, fold_vowels, word_lines, words
from stream_er.values.wordlists import read_spellings

_FILLERS = ANY_FILLER | FILLERS["organisation"]
_SPELLINGS = read_spellings("company_words")
_INITIALS = re.compile(r"\b[a-z](?: [a-z]\b)+")
# Most forms are also ordinary first words (AB Foods, Private Eye). These few are not.
_LEADING = frozenset({"the", "ooo", "oao", "zao", "pao", "uab", "tov"})
_MORE_FORMS = ("aktiengesellschaft", "pty", "pvt", "mbh", "se", "cie", "limited liability company")
# cleanco lists these, but at the end of a name they tell one company from another.
_NOT_FORMS = frozenset({"uk", "nl", "ok", "at", "vat"})
_LONGEST_FORM = 5


def normalise_organisations(values: Sequence[str]) -> list[str]:
    text = ascii_lines(values).replace("&", " and ").replace(" + ", " and ")
    names = blank(word_lines(text).split("\n"), _FILLERS)
    text = _join_initials("\n".join(names))
    return fold_vowels("\n".join(map(_without_legal_form, text.split("\n")))).split("\n")


@cache
def legal_forms() -> dict[str, frozenset[str]]:
    """Every legal form, by its last word."""
    from cleanco.termdata import terms_by_country, terms_by_type

    groups = (*terms_by_type.values(), *terms_by_country.values(), _MORE_FORMS)
    terms = {term.replace("&", " and ") for group in groups for term in group}
    forms: dict[str, set[str]] = {}
    for form in {_join_initials(words(term)) for term in terms} - _NOT_FORMS:
        forms.setdefault(form.rpartition(" ")[2], set()).add(form)
    return {last: frozenset(group) for last, group in forms.items()}


def _join_initials(text: str) -> str:
    return _INITIALS.sub(lambda initials: initials[0].replace(" ", ""), text)


def _without_legal_form(name: str) -> str:
    parts = name.split(" ")
    if len(parts) > 1 and parts[0] in _LEADING:
        del parts[0]
    forms = legal_forms()
    while len(parts) > 1 and (endings := forms.get(parts[-1])):
        for length in range(min(_LONGEST_FORM, len(parts) - 1), 0, -1):
            if " ".join(parts[-length:]) in endings:
                del parts[-length:]
                break
        else:
            break
        if len(parts) > 1 and parts[-1] in ("and", "und", "et"):
            parts.pop()
    return " ".join(map(_SPELLINGS.get, parts, parts))
