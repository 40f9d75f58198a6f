"""A store's result as tables for people: records with their entities, pairs, and golden records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.engine.pair_events import probability
from stream_er.engine.reporting import entity_id
from stream_er.entities.golden import field_name, spellings
from stream_er.entities.graph import DISTINCT, MATCH, SCORE_SCALE
from stream_er.errors import InputError
from stream_er.kernels import Array
from stream_er.matching.rules import read_as
from stream_er.queries import lookup
from stream_er.queries.explaining import linking_rules
from stream_er.records import Record, RecordKey
from stream_er.records.files import InputFile
from stream_er.records.headers import unique_names
from stream_er.records.parsing import find_column, is_nested
from stream_er.settings.sections import GoldenSettings

_CHUNK = 1000  # records that are read from the store together
_SIMILAR = 0.7  # the share of letters in common from which a reason calls two values similar

_Cells = dict[str, Any]


class ResultTable(NamedTuple):
    header: list[str]
    rows: Iterable[Sequence[Any]]


def assignments(view: View) -> ResultTable:
    rows = ((key.source, key.id, entity) for key, entity in lookup.assignments(view))
    return ResultTable(["source", "id", "entity_id"], rows)


def confidences(view: View) -> Array:
    """By row, how sure it is that the record is in the right entity, from 0 to 1.

    With others, that is the score of its best pair with one of them. Alone, it is the chance that
    its best pair is no match. A pair that a judgement or a rule decides is certain, and one over
    which two rules clash is an even chance.
    """
    pairs, entities = view.all_pairs(), view.entities
    chances = np.where(pairs["scored"], 1 / (1 + np.exp(-pairs["score"] / SCORE_SCALE)), 0)
    chances[view.disagree(pairs["earlier"], pairs["later"])] = 0
    is_inside = entities[pairs["earlier"]] == entities[pairs["later"]]
    chances[pairs["ruled"]] = np.where(is_inside, 1, 0.5)[pairs["ruled"]]
    chances[pairs["judgement"] == MATCH] = 1
    ends = np.stack([pairs["earlier"], pairs["later"]])
    ours, theirs = np.sort(entities[ends], axis=0)
    entity_pairs = ours << 32 | theirs
    chances[np.isin(entity_pairs, entity_pairs[pairs["judgement"] == DISTINCT])] = 0
    inside, outside = np.zeros((2, len(entities)))
    for best, among in (inside, ours == theirs), (outside, ours != theirs):
        for end in ends:
            np.maximum.at(best, end[among], chances[among])
    return np.where(entity_sizes(view) > 1, inside, 1 - outside).round(4)


def records_with_values(
    view: View, files: Sequence[InputFile] = (), keys: Sequence[RecordKey] = ()
) -> ResultTable:
    """Every record with its entity and its own columns.

    The rows of `files`, which were stored under `keys`, come first and as the files have them, so
    that their order and their types are kept. A row that a later one replaced is left out.
    """
    rows = np.fromiter(map(view.row_by_key.__getitem__, keys), np.int64, len(keys))
    last_places = np.full(len(view.keys), -1)
    np.maximum.at(last_places, rows, np.arange(len(rows)))
    live = view.live_rows()
    others = live[last_places[live] < 0]

    def cells_by_row() -> Iterator[tuple[int, _Cells]]:
        sent = chain.from_iterable(map(_cells_of, files))
        for place, cells in enumerate(sent):
            # A file that has grown meanwhile raises an error at its end.
            if place < len(rows) and last_places[row := int(rows[place])] == place:
                yield row, cells
        yield from zip(others.data, (r.values for r in _records(view, others)), strict=True)

    columns = _in_order(cells for _, cells in cells_by_row())
    facts = view.entities.data, entity_sizes(view).data, confidences(view).data

    def line(row: int, cells: _Cells) -> list[Any]:
        key, (entity, size, confidence) = view.keys[row], (fact[row] for fact in facts)
        return [key.source, key.id, entity_id(entity), size, confidence, *map(cells.get, columns)]

    header = ["source", "id", "entity_id", "entity_size", "confidence", *columns]
    return ResultTable(unique_names(header), (line(*item) for item in cells_by_row()))


def matched_pairs(view: View) -> ResultTable:
    """The links inside entities, by entity, with both records' values side by side."""
    pairs = view.all_pairs()
    pairs = pairs[pairs["status"] == MATCH]
    pairs = pairs[np.lexsort([pairs["later"], pairs["earlier"], view.entities[pairs["later"]]])]
    # Of two sources, the one that came first is always on the left.
    ranks = {source: n for n, source in enumerate(dict.fromkeys(k.source for k in view.keys))}
    columns = _in_order(record.values for record in _records(view, view.live_rows()))

    def sides() -> Iterator[list[tuple[Any, Record, Record]]]:
        for start in range(0, len(pairs), _CHUNK):
            part = pairs[start : start + _CHUNK]
            both = zip(
                part, view.records(part["earlier"]), view.records(part["later"]), strict=True
            )
            yield [
                (pair, a, b) if ranks[a.key.source] <= ranks[b.key.source] else (pair, b, a)
                for pair, a, b in both
            ]

    filled = {
        (side, column)
        for _, *records in chain.from_iterable(sides())
        for side, record in enumerate(records)
        for column in record.values
    }
    shown = [(side, column) for column in columns for side in (0, 1) if (side, column) in filled]

    def lines() -> Iterator[list[Any]]:
        for part in sides():
            read = view.rule_index.reader.compared([r for _, *records in part for r in records])
            spelt = spellings(read, view.schema.field)
            for place, (pair, left, right) in enumerate(part):
                reason = (
                    linking_rules(view, pair["earlier"], pair["later"]) if pair["ruled"] else []
                )
                reason += _compared(view, read[2 * place], read[2 * place + 1], spelt)
                yield [
                    *(left.key.source, left.key.id, right.key.source, right.key.id),
                    entity_id(view.entities[pair["later"]]),
                    probability(pair["score"]) if pair["scored"] else None,
                    "; ".join(["judged a match"] * int(pair["judgement"] == MATCH) + reason),
                    *((left, right)[side].values.get(column) for side, column in shown),
                ]

    header = ["left_source", "left_id", "right_source", "right_id", "entity_id", "score", "reason"]
    header += [f"{('left', 'right')[side]}.{column}" for side, column in shown]
    return ResultTable(header, lines())


def golden_records(view: View, settings: GoldenSettings) -> ResultTable:
    """One row for each entity, under the user's own column names."""
    names = _golden_columns(view, settings.source_order)
    rules = {name.casefold(): rule for name, rule in settings.fields.items()}
    # A rule may name a field, and here the field goes by one of its columns.
    inherited = {n: rules[field_name(n)] for n in names.values() if field_name(n) in rules}
    settings = msgspec.structs.replace(settings, fields=rules | inherited)
    columns = list(dict.fromkeys(names.values()))
    rows = (
        [
            *(entity.id, len(entity.records)),
            *(entity.golden[name].value if name in entity.golden else None for name in columns),
        ]
        for entity in lookup.entities(view, settings, names.__getitem__)
    )
    return ResultTable(unique_names(["entity_id", "record_count", *columns]), rows)


def _golden_columns(view: View, source_order: Sequence[str]) -> dict[str, str]:
    """Where each column's values go. No model has a say, so retraining cannot change it.

    Synonyms such as `Surname` and `last_name` share a column, unless some record fills both.
    """
    layouts = dict.fromkeys((r.key.source, *r.values) for r in _records(view, view.live_rows()))
    ranks = {source: rank for rank, source in enumerate(source_order)}
    uses = set()
    beside: dict[str, set[str]] = defaultdict(set)
    for source, *columns in layouts:
        for column in columns:
            uses.add((ranks.get(source, len(ranks)), source, column))
            beside[column].update(columns)
    groups: dict[str, list[list[str]]] = defaultdict(list)  # by field; the first column names each
    names = {}
    for column in dict.fromkeys(column for *_, column in sorted(uses)):
        of_field = groups[field_name(read_as(view.rules, column))]
        group = next((group for group in of_field if beside[column].isdisjoint(group)), None)
        if group is None:
            of_field.append(group := [])
        group.append(column)
        names[column] = group[0]
    return {column: names[column] for column in _in_order(layout[1:] for layout in layouts)}


def _compared(
    view: View, left: Record, right: Record, spelt: Mapping[tuple[str, str], Mapping[str, str]]
) -> list[str]:
    """Such as `["same: dob, email", "similar: surname"]`, by the left record's columns."""
    theirs = defaultdict(list)
    for column, value in right.values.items():
        if spelling := spelt[right.key.source, column][value]:
            theirs[view.schema.field(right.key.source, column).name].append(spelling)
    verdicts: dict[str, list[str]] = {"same": [], "similar": [], "different": []}
    for column, value in left.values.items():
        ours = spelt[left.key.source, column][value]
        others = theirs[view.schema.field(left.key.source, column).name]
        if ours in others:
            verdicts["same"].append(column)
        elif ours and others:
            best = max(SequenceMatcher(None, ours[:100], other[:100]).ratio() for other in others)
            verdicts["similar" if best >= _SIMILAR else "different"].append(column)
    return [f"{verdict}: {', '.join(columns)}" for verdict, columns in verdicts.items() if columns]


def entity_sizes(view: View) -> Array:
    """By row."""
    entities = view.entities
    return np.bincount(entities[view.live_rows()], minlength=view.last_entity + 1)[entities]


def _records(view: View, rows: Array) -> Iterator[Record]:
    for start in range(0, len(rows), _CHUNK):
        yield from view.records(rows[start : start + _CHUNK])


def _cells_of(file: InputFile) -> Iterator[_Cells]:
    """Each row's cells, less the two that every result begins with. Nested ones are flattened."""
    repeated = {"id", "source"} & {file.settings.id_column, file.settings.source_column}
    for row, record in file.rows_and_records():
        cells = {name: cell for name, cell in row.items() if not is_nested(cell)}
        if len(cells) < len(row):
            cells |= {name: text for name, text in record.values.items() if name not in cells}
        for name in repeated:
            cells.pop(find_column(cells, name) or name, None)
        yield {
            name: None if type(cell) is str and not cell else cell
            for name, cell in cells.items()
            if not file.settings.drops(name)
        }
    if file.has_changed():
        raise InputError(f"{file.name} has changed since it was read: run this again")


def _in_order(rows: Iterable[Iterable[str]]) -> list[str]:
    """All the rows' columns. One that the first rows left blank follows its left neighbour."""
    columns: list[str] = []
    known: set[str] = set()
    for row in rows:
        if not known.issuperset(row):
            place = len(columns) if known.isdisjoint(row) else 0
            for column in row:
                if column not in known:
                    columns.insert(place, column)
                    known.add(column)
                place = columns.index(column) + 1
    return columns
