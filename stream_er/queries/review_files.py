"""The spreadsheet in which people answer pairs."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from stream_er.errors import InputError
from stream_er.queries.reviews import Question
from stream_er.records import Judgement, Label, RecordKey
from stream_er.records.export import unescape_cell, write_csv
from stream_er.records.files import read_rows
from stream_er.records.parsing import find_column

_COLUMNS = ("left_source", "left_id", "right_source", "right_id", "label")
_LABELS: dict[str, Label | None] = {"match": "match", "distinct": "distinct", "": None}


def write_questions(
    path: Path, questions: Sequence[Question], last_column: tuple[str, Sequence[object]]
) -> None:
    records = [record for question in questions for record in (question.left, question.right)]
    columns = list(dict.fromkeys(column for record in records for column in record.values))
    # A dot, so that no column of the user's can take one of the names above.
    sides = [f"{side}.{column}" for column in columns for side in ("left", "right")]
    rows = (
        [
            *(part for record in (q.left, q.right) for part in (record.key.source, record.key.id)),
            "",
            *(record.values.get(column, "") for column in columns for record in (q.left, q.right)),
            last,
        ]
        for q, last in zip(questions, last_column[1], strict=True)
    )
    write_csv(path, [*_COLUMNS, *sides, last_column[0]], rows)


def refuse_to_lose_labels(path: Path, kept: Iterable[Judgement] = ()) -> None:
    """Call this before writing a sheet. `kept` are the answers that are safe in the store."""
    try:
        rows = [cells for _, cells in read_cells(path, _COLUMNS) if cells[-1]]
    except InputError:
        return  # there is no such file, or it is no sheet of ours
    safe = {_pair_of(j.left.source, j.left.id, j.right.source, j.right.id) for j in kept}
    if any(_pair_of(*cells[:4]) not in safe for cells in rows):
        raise InputError(f"{path} holds labels that would be lost: choose another file")


def _pair_of(*parts: str) -> frozenset[tuple[str, str]]:
    return frozenset({(parts[0], parts[1].lstrip("0")), (parts[2], parts[3].lstrip("0"))})


def read_answers(path: Path, by: str, stored: Collection[RecordKey]) -> list[Judgement]:
    """All of the file's answers, or an error that names the first bad line."""
    answers, now = [], time.time()
    padded: dict[RecordKey, list[RecordKey]] = defaultdict(list)
    for key in (key for key in stored if key.id.startswith("0")):
        padded[RecordKey(key.source, key.id.lstrip("0"))].append(key)

    def key_of(source: str, record_id: str) -> RecordKey:
        """A spreadsheet drops leading zeros. They come back if only one record can be meant."""
        key = RecordKey(source, record_id)
        return padded[key][0] if key not in stored and len(padded[key]) == 1 else key

    for line, (*keys, cell) in read_cells(path, _COLUMNS):
        if label := read_label(cell, path, line):
            answers.append(Judgement(key_of(*keys[:2]), key_of(*keys[2:]), label, by, now))
    return answers


def read_cells(path: Path, columns: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    for line, row in read_rows(path, id_column=_COLUMNS[1]):
        cells = []
        for wanted in columns:
            column = find_column(row, wanted)
            if column is None:
                raise InputError(f"{path}, line {line}: there is no column {wanted}")
            cells.append("" if row[column] is None else unescape_cell(str(row[column]).strip()))
        yield line, cells


def read_label(cell: str, path: Path, line: int) -> Label | None:
    if cell.lower() not in _LABELS:
        raise InputError(f"{path}, line {line}: a label is match, distinct or empty")
    return _LABELS[cell.lower()]
