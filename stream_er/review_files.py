"""The spreadsheet in which people answer uncertain pairs."""

import time
from collections.abc import Sequence
from pathlib import Path

from stream_er.errors import InputError
from stream_er.queries.reviews import Question
from stream_er.records import Judgement, Label, RecordKey
from stream_er.records.export import unescape_cell, write_csv
from stream_er.records.files import read_rows
from stream_er.records.parsing import find_column

_COLUMNS = ("left_source", "left_id", "right_source", "right_id", "label")
_LABELS: dict[str, Label] = {"match": "match", "distinct": "distinct"}


def write_questions(path: Path, questions: Sequence[Question]) -> None:
    records = [record for question in questions for record in (question.left, question.right)]
    columns = list(dict.fromkeys(column for record in records for column in record.values))
    # A dot, so that no column of the user's can take one of the names above.
    header = [*_COLUMNS, "score", *(f"{side}.{c}" for c in columns for side in ("left", "right"))]
    rows = (
        [
            *(part for record in (q.left, q.right) for part in (record.key.source, record.key.id)),
            "",
            q.score,
            *(record.values.get(column, "") for column in columns for record in (q.left, q.right)),
        ]
        for q in questions
    )
    write_csv(path, header, rows)


def read_answers(path: Path, by: str) -> list[Judgement]:
    """All of the file's answers, or an error that names the first bad line."""
    answers, now = [], time.time()
    for line, row in read_rows(path, id_column="left_id"):
        cells = []
        for wanted in _COLUMNS:
            column = wanted if wanted in row else find_column(row, wanted)
            if column is None and wanted != "label":
                raise InputError(f"{path}, line {line}: there is no {wanted}")
            cell = row.get(column or "")
            cells.append(unescape_cell("" if cell is None else str(cell).strip()))
        *keys, label = cells
        if label and label.lower() not in _LABELS:
            raise InputError(f"{path}, line {line}: a label is match, distinct or empty")
        if label:
            left, right = RecordKey(*keys[:2]), RecordKey(*keys[2:])
            answers.append(Judgement(left, right, _LABELS[label.lower()], by, now))
    return answers
