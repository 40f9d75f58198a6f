"""The matcher: one generation of tables, and the classifier that scores what they offer."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from stream_er.encoding import Encoded
from stream_er.entities.graph import SCORE_SCALE, SCORED
from stream_er.entities.resolver import NO_PAIRS, link_score
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.blocking.probing import FILE, REMOVE
from stream_er.matching.candidates import Candidates
from stream_er.matching.pipelining import map_behind
from stream_er.records import Record, Rules

_MAX_LOG_ODDS = 25
# A record none of whose pairs reaches this is simply alone, and its pairs are not kept.
_PLAUSIBLE_SCORE = -400
_PLAUSIBLE_IF_UNIQUE = -700  # beating its rivals can still make it a match
_COMPARED_AT_ONCE = 2000  # pairs, whose features then stay in the cache

Embedded = tuple[Sequence[Record], Encoded]
# What a run of changes asks of the tables, in order. A step removes its old rows, probes with their
# former neighbours, and then files its new row.
VISIT = np.dtype([("step", "i8"), ("action", "u1"), ("row", "i8")])


def scored_pairs(rows: Array, partners: Array, log_odds: Array) -> Array:
    scored = np.empty(len(rows), SCORED)
    scored["row"], scored["partner"] = rows, partners
    scored["score"] = np.rint(log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS) * SCORE_SCALE)
    return scored


def of_plausible_rows(scored: Array, rules: Rules) -> Array:
    """Keep all of a row's pairs or none: its low scores are evidence against joining a group."""
    return scored[are_plausible(scored, scored["row"], rules)]


def are_plausible(scored: Array, probes: Array, rules: Rules) -> Array:
    """For each pair, whether any that its probe found is worth keeping."""
    floor = _PLAUSIBLE_IF_UNIQUE if rules.unique_sources else _PLAUSIBLE_SCORE
    return np.isin(probes, probes[scored["score"] >= floor + min(0, link_score(rules))])


class Matcher:
    """Every method that finds pairs returns them as `SCORED`."""

    def __init__(self, model: Model, rules: Rules, expected: int = 0) -> None:
        self._encoder, self._classifier, self._rules = model.encoder, model.classifier, rules
        self.candidates = Candidates(model.encoder, model.bands, rules, expected)
        self._visits, self._made = np.zeros(0, VISIT), 0  # of the last `change`

    def add(self, parts: Iterable[Sequence[Record]]) -> Array:
        """File records as the next rows, and score each against candidates among earlier rows."""
        found = self._encoding(parts, lambda part: self.score_candidates(*self.probe(part)))
        return found[0] if len(found) == 1 else np.concatenate([NO_PAIRS, *found])

    def fill(self, parts: Iterable[Sequence[Record]]) -> None:
        """File records whose pairs are known already."""
        self._encoding(parts, lambda part: self.candidates.add_encoded(*part, probe=False)[0])

    def embed(self, records: Sequence[Record]) -> Embedded:
        """The first of the three stages of `add`. It uses no table, so it may run on any thread."""
        return records, self.candidates.encode(records)

    def probe(self, embedded: Embedded) -> tuple[Array, Array]:
        """The second: file the records as the next rows, and give each row's candidates."""
        return self.candidates.add_encoded(*embedded, probe=True)

    def score_candidates(self, rows: Array, partners: Array) -> Array:
        """The third. Later records may have been probed since these were."""
        return of_plausible_rows(self._score(rows, partners), self._rules)

    def change(self, parts: Iterable[Sequence[Record]], visits: Array) -> tuple[Array, Array]:
        """Take records as the next rows, and make the visits. Gives steps, and a pair for each."""
        for records in parts:
            self.candidates.keep(records)
        self._visits, self._made = visits, len(visits)
        lines, partners = self.candidates.take(visits["row"], visits["action"])
        scored = self._score(visits["row"][lines], partners)
        is_kept = are_plausible(scored, lines, self._rules)
        return visits["step"][lines[is_kept]], scored[is_kept]

    def probe_during(self, step: int, neighbours: Array) -> Array:
        """What that step of the last `change` would have found for other neighbours.

        It leaves the tables as they were then, until `end_change`.
        """
        start, end = np.searchsorted(self._visits["step"], [step, step + 1])
        self._wind_to(start + np.count_nonzero(self._visits["action"][start:end] == REMOVE))
        return self.score_candidates(*self.candidates.probe(neighbours))

    def end_change(self) -> None:
        self._wind_to(len(self._visits))

    def search(self, records: Sequence[Record]) -> Array:
        """Score records against the tables without filing them. Rows count from 0."""
        scored = self._score(*self.candidates.probe(self.candidates.stage(records)))
        scored["row"] -= len(self.candidates)
        return scored

    def score(self, rows: Array, partners: Array) -> Array:
        """Score the given pairs, less those that the rules keep apart."""
        allowed = self.candidates.may_pair(rows, partners)
        return self._score(rows[allowed], partners[allowed])

    def score_records(self, lefts: Sequence[Record], rights: Sequence[Record]) -> Array:
        rows = self.candidates.stage([*lefts, *rights])
        return self._score(rows[: len(lefts)], rows[len(lefts) :])

    def _wind_to(self, made: int) -> None:
        """Undo or repeat visits. The tables depend only on which rows are in them."""
        visits = self._visits[min(made, self._made) : max(made, self._made)]
        visits = visits[visits["action"] & (FILE | REMOVE) > 0]
        rows, actions = visits["row"], visits["action"] & (FILE | REMOVE)
        if made < self._made:
            rows, actions = rows[::-1], actions[::-1] ^ (FILE | REMOVE)
        if len(rows):
            self.candidates.take(rows, actions)
        self._made = made

    def _encoding(
        self, parts: Iterable[Sequence[Record]], work: Callable[[Embedded], Array]
    ) -> list[Array]:
        """Python splits the next part while kernels finish this one and `work` on it."""
        split = ((part, self.candidates.split(part)) for part in parts)
        return map_behind(lambda part: work((part[0], self._encoder.complete(part[1]))), split)

    def _score(self, rows: Array, partners: Array) -> Array:
        log_odds = np.empty(len(rows))
        for start in range(0, len(rows), _COMPARED_AT_ONCE):
            part = slice(start, start + _COMPARED_AT_ONCE)
            compared = self.candidates.compare(rows[part], partners[part])
            log_odds[part] = self._classifier.log_odds(compared)
        return scored_pairs(rows, partners, self.candidates.settle(rows, partners, log_odds))


# Gives what `Matcher.add` gives, but runs the stages elsewhere. A worker has an agent for each.
Pipeline = Callable[[Matcher, Iterable[Sequence[Record]]], Array]
