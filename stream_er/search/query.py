"""A line of text as tantivy queries. The text is only ever terms, and has no syntax."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from tantivy import Occur, Query

from stream_er.search.documents import SCHEMA
from stream_er.search.terms import spellings, split_unspaced

_FORGIVEN_WORDS = 12  # those after them must be exact, which bounds the work
_LONGEST_FORGIVEN = 40  # characters in a word
_TWO_TYPOS_FROM = 8  # letters
_NUMBER_TYPO_FROM = 6  # a shorter number with another digit is simply another number
_NOTHING = Query.empty_query()


class Tiers(NamedTuple):
    """The records that match, in groups from best to worst. No record is in two groups."""

    exact: list[Query]
    similar: list[Query]
    every: Query


class _Word(NamedTuple):
    """The records that have it. Each query finds all that those before it find."""

    exact: Query
    near: Query  # with one typo, or as the start of a longer word
    far: Query | None = None  # with two typos


def tiers(text: str, tenant: str, named: Sequence[int]) -> Tiers:
    """They leave out other tenants, and the serial numbers in `named`."""
    exact, similar = _widening(text)
    allowed = _term("tenant", tenant)
    if named:
        allowed = allowed.and_must_not_match(Query.term_set_query(SCHEMA, "serial", named))
    queries = [*exact, *similar]
    apart = [
        _all([query, allowed]).and_must_not_match(before)
        for before, query in pairwise([_NOTHING, *queries])
    ]
    return Tiers(apart[: len(exact)], apart[len(exact) :], _all([queries[-1], allowed]))


def _widening(text: str) -> tuple[list[Query], list[Query]]:
    """Exact queries, and then others. Each finds all that those before it find."""
    key = _term("key", text)
    spaced, runs = split_unspaced(text)
    spelled, whole = spellings([spaced, text])
    whole, runs = whole.replace(" ", ""), list(dict.fromkeys(runs))
    found = [*map(_word, dict.fromkeys(spelled.split())), *map(_run, runs)]
    if not found:
        return [key], []
    words = [w if n < _FORGIVEN_WORDS else _Word(w.exact, w.exact) for n, w in enumerate(found)]
    exact, near = [word.exact for word in words], [word.near for word in words]
    # Transliteration makes many Han names alike, so their characters must agree too.
    value = _any([key, _all([_term("values", whole), *map(_phrase, runs)])])
    similar = []
    if len(words) > 1:
        all_but_one = Query.boolean_query([(Occur.Should, q) for q in exact], len(words) - 1)
        similar.append(_any([value, _all([all_but_one, *near])]))
    regrouped = _regrouped(whole)
    similar.append(_any([value, regrouped, _all(near)]))
    if any(word.far for word in words):
        similar.append(_any([value, regrouped, _all(word.far or word.near for word in words)]))
    return [key, value, _any([value, _all(exact)])], similar


def _word(word: str) -> _Word:
    exact = _term("words", word)
    if len(word) > _LONGEST_FORGIVEN or not word.isalpha() and len(word) < _NUMBER_TYPO_FROM:
        return _Word(exact, exact)
    longer = Query.fuzzy_term_query(SCHEMA, "words", word, 0, prefix=True)
    if len(word) == 1:
        return _Word(exact, longer)
    if len(word) == 2:  # any typo but a missing letter would leave too little
        missing = Query.regex_query(SCHEMA, "words", f"[a-z]{word}|{word[0]}[a-z]{word[1]}")
        return _Word(exact, _any([longer, missing]))
    near = _any([longer, Query.fuzzy_term_query(SCHEMA, "words", word, 1)])
    if len(word) < _TWO_TYPOS_FROM or not word.isalpha():
        return _Word(exact, near)
    return _Word(exact, near, _any([longer, Query.fuzzy_term_query(SCHEMA, "words", word, 2)]))


def _run(run: str) -> _Word:
    """Characters of a script without spaces, which may be any part of a value."""
    exact = _phrase(run)
    if not 1 < len(run) <= _LONGEST_FORGIVEN:
        return _Word(exact, exact)
    [spelled] = spellings([run])
    near = [exact, _phrase(run, slop=1), _all(_term("words", word) for word in spelled.split())]
    if len(run) > 2 and len(spelled) > 4:
        # One character is wrong, or the record has the two halves in different columns.
        near += [_phrase(run[:at] + run[at + 1 :], slop=1) for at in range(len(run))]
        near += [_all([_phrase(run[:at]), _phrase(run[at:])]) for at in range(1, len(run))]
    return _Word(exact, _any(near))


def _regrouped(whole: str) -> Query:
    """A long number with a typo or another country prefix, wherever its spaces are."""
    if not (whole.isdigit() and _TWO_TYPOS_FROM <= len(whole) <= _LONGEST_FORGIVEN):
        return _NOTHING
    digits = whole.lstrip("0") or whole
    prefixed = Query.regex_query(SCHEMA, "values", f"0{{0,2}}[0-9]{{0,3}}{digits}")
    return _any([Query.fuzzy_term_query(SCHEMA, "values", whole, 1), prefixed])


def _phrase(characters: str, slop: int = 0) -> Query:
    if len(characters) == 1:
        return _term("characters", characters)
    return Query.phrase_query(SCHEMA, "characters", list(characters), slop)


def _term(field: str, text: str) -> Query:
    return Query.term_query(SCHEMA, field, text, "basic")


def _all(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])
