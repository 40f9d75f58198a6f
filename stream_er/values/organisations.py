"""Names of companies and other bodies."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import chain

from stream_er.values.fillers import ANY_FILLER, FILLERS, blank
from stream_er.values.folding import ascii_lines, fold_vowels, word_lines, words
from stream_er.values.wordlists import read_spellings

_FILLERS = ANY_FILLER | FILLERS["organisation"]
_SPELLINGS = read_spellings("company_words")
_INITIALS = re.compile(r" [a-z](?: [a-z]\b)+")
# Most forms are also ordinary first words (AB Foods, Private Eye). These few are not.
_LEADING = frozenset({"the", "ooo", "oao", "zao", "pao", "uab", "tov"})
_MORE_FORMS = ("aktiengesellschaft", "pty", "pvt", "mbh", "se", "cie", "limited liability company")
# cleanco lists these, but at the end of a name they tell one company from another.
_NOT_FORMS = frozenset({"uk", "nl", "ok", "at", "vat"})


def normalise_organisations(values: Sequence[str]) -> list[str]:
    text = ascii_lines(values).replace("&", " and ").replace(" + ", " and ")
    names = blank(word_lines(text).split("\n"), _FILLERS)
    text = _join_initials("\n".join(names))
    return fold_vowels("\n".join(map(_without_legal_form, text.split("\n")))).split("\n")


@cache
def _legal_forms() -> dict[str, list[list[str]]]:
    """The words of every legal form, by the last of them and longest first."""
    from cleanco.termdata import terms_by_country, terms_by_type

    groups = (*terms_by_type.values(), *terms_by_country.values(), _MORE_FORMS)
    terms = {term.replace("&", " and ") for group in groups for term in group}
    spelled = {_join_initials(words(term)) for term in terms} - _NOT_FORMS
    forms: dict[str, list[list[str]]] = {}
    for form in sorted(map(str.split, spelled), key=len, reverse=True):
        forms.setdefault(form[-1], []).append(form)
    return forms


def _with_form_completed(parts: list[str]) -> list[str]:
    """A field of fixed width cuts a long form short, as in `Limited Liability Comp`."""
    for form in _long_forms().get(parts[-2], ()):
        at = form.index(parts[-2])
        if parts[-2 - at : -1] == form[: at + 1] and form[at + 1].startswith(parts[-1]):
            return parts[:-1] + form[at + 1 :]
    return parts


@cache
def _long_forms() -> dict[str, list[list[str]]]:
    """The forms of several spelled-out words, by each such word but the last."""
    forms: dict[str, list[list[str]]] = {}
    for form in chain.from_iterable(_legal_forms().values()):
        for word in form[:-1]:
            if len(word) > 5:
                forms.setdefault(word, []).append(form)
    return forms


def _join_initials(text: str) -> str:
    # A pattern that starts with a fixed character is found much faster, hence the padding.
    padded = " " + text.replace("\n", "\n ")
    joined = _INITIALS.sub(lambda initials: " " + initials[0].replace(" ", ""), padded)
    return joined[1:].replace("\n ", "\n")


def _without_legal_form(name: str) -> str:
    parts = name.split(" ")
    if len(parts) > 1 and parts[0] in _LEADING:
        del parts[0]
    forms = _legal_forms()
    if len(parts) > 2 and parts[-1] not in forms:
        parts = _with_form_completed(parts)
    while len(parts) > 1 and (endings := forms.get(parts[-1])):
        for form in endings:
            if len(form) < len(parts) and parts[-len(form) :] == form:
                del parts[-len(form) :]
                break
        else:
            break
        if len(parts) > 1 and parts[-1] in ("and", "und", "et"):
            parts.pop()
    return " ".join(map(_SPELLINGS.get, parts, parts))
