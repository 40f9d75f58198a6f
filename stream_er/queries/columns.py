"""How the model reads each column, and how much each one counts.

Weights are permutation importances: in a sample of the store's matches, one record's values are
swapped for a stranger's, and the pair is scored again. So they hold for any kind of classifier.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Literal

import msgspec
import numpy as np

from stream_er.encoding.columns import IDLE
from stream_er.engine import View
from stream_er.entities.graph import MATCH, SCORE_SCALE
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.kept import usable
from stream_er.matching.profile import FIELD_MEASURES
from stream_er.records import Record
from stream_er.values import Field, Kind
from stream_er.values.headers import TOPICS, topic_of
from stream_er.values.kinds import PERSON_KINDS

Role = Literal[
    "names the entity", "identifies it", "describes it", "belongs to the event", "is left out"
]
Effect = Literal["decides", "must agree", "is enough alone", "helps", "does not matter"]

_MATCHES, _STRANGERS = 300, 1000
_MIN_MATCHES = 10  # to weigh a field, where there are many
_NAMED = 6  # columns in a clause
_MOST = 0.5
_NEGLIGIBLE_SHARE, _NEGLIGIBLE_LOSS = 0.05, 0.75  # of matches, and in log-odds
_IDENTIFYING = frozenset({Kind.IDENTIFIER, Kind.EMAIL, Kind.PHONE})


class Importance(msgspec.Struct, frozen=True):
    """Measured on the matches in which both records have the field."""

    weight: float  # its share of the log-odds that all fields' swaps take away
    breaks: float  # the share of matches that fail with a stranger's value in this field
    holds: float  # the share that stand with a stranger's values in all the others
    effect: Effect


class ColumnReading(msgspec.Struct, frozen=True):
    column: str
    kind: str
    role: Role
    compared_with: list[str]  # the other columns of its field
    importance: Importance | None  # none if too few matches have it on both sides


def read_columns(view: View) -> list[ColumnReading]:
    """The weightiest first."""
    model, random = usable(view.model), np.random.default_rng(0)
    pairs = view.all_pairs()
    pairs = pairs[(pairs["status"] == MATCH) & pairs["scored"]]
    pairs = pairs[random.permutation(len(pairs))[:_MATCHES]]
    lefts, rights = view.records(pairs["earlier"]), view.records(pairs["later"])
    strangers = view.records(random.permutation(view.live_rows())[:_STRANGERS])
    sample, renaming = (*strangers, *lefts, *rights), view.rule_index.reader.renaming
    read_as = dict(pair for record in sample for pair in renaming(tuple(record.values)))
    fields = {
        column: view.schema.field(record.key.source, read_as.get(column, column))
        for record in sample
        for column in record.values
    }
    known = view.schema.columns
    fields |= {c: known[c] for c in model.provenance.lessons.columns if c in known}
    read_as |= {c: to for c, to in renaming(tuple(fields)) if c in known}
    used = {c for c, field in fields.items() if c in read_as and field.kind is not Kind.IGNORED}
    columns_of = defaultdict(list)
    for column, field in fields.items():
        if column in used:
            columns_of[field.name].append(column)
    importances = _Swaps(view, lefts, rights, strangers).importances(columns_of)
    readings = []
    for column, field in fields.items():
        is_used = column in used
        found = importances.get(field.name) if is_used else None
        others = [other for other in columns_of[field.name] if is_used and other != column]
        role = _role(model, field, found) if is_used else "is left out"
        readings.append(ColumnReading(column, field.kind.name.lower(), role, others, found))
    return sorted(readings, key=lambda r: -r.importance.weight if r.importance else 1)


def in_words(readings: Sequence[ColumnReading]) -> str:
    """Such as "Vendor Name decides; Description does not matter"."""
    plurals = {
        "decides": "decide",
        "must agree": "must agree",
        "is enough alone": "are each enough alone",
        "helps": "help",
        "does not matter": "do not matter",
    }
    clauses = []
    for effect, plural in plurals.items():
        names = [r.column for r in readings if r.importance and r.importance.effect == effect]
        if len(names) > _NAMED:
            names[_NAMED - 1 :] = [f"{len(names) - _NAMED + 1} other columns"]
        if len(names) > 1:
            clauses.append(f"{', '.join(names[:-1])} and {names[-1]} {plural}")
        elif names:
            clauses.append(f"{names[0]} {effect}")
    return "; ".join(clauses)


class _Swaps:
    def __init__(
        self, view: View, lefts: list[Record], rights: list[Record], strangers: list[Record]
    ) -> None:
        self._view, self._strangers = view, strangers
        scores = self._score(lefts, rights)
        # A pair that only a judgement or a rule joins says nothing of the model.
        kept = np.flatnonzero(scores >= 0)
        self._lefts, self._rights = [lefts[i] for i in kept], [rights[i] for i in kept]
        self._scores = scores[kept]

    def importances(self, columns_of: dict[str, list[str]]) -> dict[str, Importance]:
        swapped = {name: self._strange_cells(columns) for name, columns in columns_of.items()}
        measured = {}
        for name, columns in columns_of.items():
            places = [
                place
                for place, pair in enumerate(zip(self._lefts, self._rights, strict=True))
                if not any(record.values.keys().isdisjoint(columns) for record in pair)
            ]
            if len(places) >= min(_MIN_MATCHES, (len(self._lefts) + 1) // 2 or 1):
                others = [cells for other, cells in swapped.items() if other != name]
                without, alone = (self._rescore(places, s) for s in ([swapped[name]], others))
                loss = max(0.0, float((self._scores[places] - without).mean()))
                breaks, holds = float((without < 0).mean()), float((alone >= 0).mean())
                measured[name] = loss * len(places), breaks, holds, _effect(loss, breaks, holds)
        total = sum(loss for loss, *_ in measured.values()) or 1
        return {
            name: Importance(round(loss / total, 3), round(breaks, 3), round(holds, 3), effect)
            for name, (loss, breaks, holds, effect) in measured.items()
        }

    def _strange_cells(self, columns: Collection[str]) -> list[dict[str, str]]:
        """For each pair, values of another entity's record in place of its right record's."""
        view, random = self._view, np.random.default_rng(0)
        cells: list[dict[str, str]] = [{} for _ in self._rights]
        for column in columns:
            donors = [record for record in self._strangers if column in record.values]
            entities = view.entities[[view.row_of(donor.key) for donor in donors]]
            for own, right in zip(cells, self._rights, strict=True):
                if column in right.values:
                    foreign = np.flatnonzero(entities != view.entities[view.row_of(right.key)])
                    own[column] = (
                        donors[random.choice(foreign)].values[column] if len(foreign) else ""
                    )
        return cells

    def _rescore(self, places: list[int], swaps: list[list[dict[str, str]]]) -> Array:
        rights = []
        for place in places:
            right = self._rights[place]
            values = right.values | {c: v for cells in swaps for c, v in cells[place].items()}
            rights.append(Record(right.key, {c: value for c, value in values.items() if value}))
        return self._score([self._lefts[place] for place in places], rights)

    def _score(self, lefts: list[Record], rights: list[Record]) -> Array:
        return self._view.score_records(lefts, rights)["score"] / SCORE_SCALE


def _effect(loss: float, breaks: float, holds: float) -> Effect:
    if breaks >= _MOST:
        return "decides" if holds >= _MOST else "must agree"
    if holds >= _MOST:
        return "is enough alone"
    is_negligible = max(breaks, holds) < _NEGLIGIBLE_SHARE and loss < _NEGLIGIBLE_LOSS
    return "does not matter" if is_negligible else "helps"


def _role(model: Model, field: Field, importance: Importance | None) -> Role:
    columns, unique_share = model.encoder.columns, 0.0
    is_enough = importance is not None and importance.holds >= _MOST
    for place, own in enumerate(columns.fields):
        if own.name == field.name:
            if columns.weights[place] <= IDLE and not is_enough:
                return "belongs to the event"
            measures = model.classifier.profile.fields[place]
            unique_share = measures[FIELD_MEASURES.index("unique_share")]
    is_code = field.kind is Kind.CODE
    if field.kind in _IDENTIFYING or (is_code and (is_enough or unique_share >= _MOST)):
        return "identifies it"
    is_name = field.kind in {*PERSON_KINDS, Kind.ORGANISATION}
    is_name |= TOPICS[topic_of(field.name)] == "own name"
    matters = importance is None or importance.effect != "does not matter"
    if (is_name and matters) or (field.kind is Kind.TEXT and is_enough):
        return "names the entity"
    return "describes it"
