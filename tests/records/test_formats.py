"""Workbooks, compressed files, pipes and Parquet folders, in and out."""

import csv
import gzip
import io
import os
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from stream_er.errors import InputError
from stream_er.records import Record, RecordKey
from stream_er.records.export import write_table
from stream_er.records.files import InputFile, read_records
from stream_er.records.tables import InputSettings

TEXT = "id,name,born,visits\n007,José García,1980-02-11,3\n8,Anna Müller,,0.5\n"
CELLS = [
    ["id", "name", "born", "visits"],
    ["007", "José García", date(1980, 2, 11), 3],
    [8, "Anna Müller", None, 0.5],
]


def expected(source="people"):
    return [
        Record(RecordKey(source, row.pop("id")), {k: v for k, v in row.items() if v})
        for row in csv.DictReader(TEXT.splitlines())
    ]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SHEETS = {
    "plain": CELLS,
    "title": [["Customers"], [], *CELLS],
    "from C3": [[], [], *([None, None, *row] for row in CELLS)],
    "title in the margin": [["Customers"], *([None, *row] for row in CELLS)],
    "blank rows and the header again": [*CELLS[:2], [], CELLS[0], CELLS[2], [" "]],
    "an error": [*CELLS[:2], [8, "Anna Müller", "#N/A", 0.5]],
}


@pytest.mark.parametrize("form", SHEETS)
def test_workbooks_as_people_lay_them_out(tmp_path, form):
    path = workbook(tmp_path / "people.xlsx", data=SHEETS[form], hidden=CELLS, notes=[["Hi"]])
    assert list(read_records(path)) == expected()


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    path = workbook(tmp_path / "people.xlsx", notes=[["a", "b"], [1, 2]], data=CELLS)
    with pytest.raises(InputError, match="'notes', 'data'.*--sheet"):
        list(read_records(path))
    with pytest.raises(InputError, match="no sheet 'date'"):
        list(read_records(path, sheet="date"))
    assert [record.values for record in read_records(path, sheet="data")] == [
        record.values for record in expected()
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([*CELLS, [None, "Mia"]], "row 4: the record has no id"),
        ([*CELLS, [1234567890123450, "Mia"]], "row 4: the id has lost digits"),
        (CELLS[1:], "row 1: this looks like a record"),
        ([], "the workbook is empty"),
    ],
)
def test_a_workbooks_faults_are_named(tmp_path, rows, cause):
    with pytest.raises(InputError, match=f"people.xlsx.*{cause}"):
        list(read_records(workbook(tmp_path / "people.xlsx", data=rows)))


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("zst", zstandard.compress)])
def test_compressed_files(tmp_path, suffix, pack):
    path, data = tmp_path / f"people.csv.{suffix}", TEXT.encode("cp1252")
    path.write_bytes(pack(data[:30]) + pack(data[30:]))  # as `cat` joins them
    assert list(read_records(path)) == expected()
    path.write_bytes(pack(data)[:-6])
    with pytest.raises(InputError, match=f"people.csv.{suffix}: Truncated"):
        list(read_records(path))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_and_pipes_can_be_read_twice(monkeypatch, pack):
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BytesIO(pack(TEXT.encode()))))
    reader, writer = os.pipe()
    os.write(writer, pack(TEXT.encode()))
    os.close(writer)
    for path, source in ("-", "stdin"), (f"/dev/fd/{reader}", str(reader)):
        file = InputFile(path, InputSettings())
        assert list(file.records()) == list(file.records()) == expected(source)
    os.close(reader)


def test_a_folder_of_parquet_parts_is_one_source(tmp_path):
    folder = tmp_path / "people.parquet"
    table = pa.table({"id": [1, 2, 3], "name": list("abc"), "zone": ["007", "a/b c", None]})
    pq.write_to_dataset(table, folder, partition_cols=["zone"])
    (folder / "_SUCCESS").touch()
    (folder / ".part.crc").touch()
    assert {record.key: record.values for record in read_records(folder)} == {
        RecordKey("people", "1"): {"name": "a", "zone": "007"},
        RecordKey("people", "2"): {"name": "b", "zone": "a/b c"},
        RecordKey("people", "3"): {"name": "c"},
    }
    pq.write_table(pa.table({"id": [4, None], "name": ["d", "e"]}), folder / "zz.parquet")
    with pytest.raises(InputError, match="zz.parquet, row 2: the record has no id"):
        list(read_records(folder))
    (folder / "notes.csv").write_text(TEXT)
    with pytest.raises(InputError, match="notes.csv: not a readable Parquet"):
        list(read_records(folder))
    (folder / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta"):
        list(read_records(folder))


def test_a_written_workbook_keeps_text_as_text_and_loses_no_digit(tmp_path):
    kept = ["=1+1", "{=A1}", "http://example.org", "007", "<r>&</r>", 5, 0.25, True, None]
    kept.append(datetime(1980, 2, 11, 10, 30))
    as_text = {
        2**62: str(2**62),
        Decimal("12345678901234567.89"): "12345678901234567.89",
        date(1833, 1, 1): "1833-01-01",
        datetime(2020, 1, 1, tzinfo=UTC): "2020-01-01T00:00:00+00:00",
    }
    write_table(tmp_path / "out.xlsx", ["=name", "n"], [[cell, 1] for cell in [*kept, *as_text]])
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [cell.value for cell in cells] == ["=name", *kept, *as_text.values()]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)


def test_what_excel_cannot_hold_is_refused_and_not_cut(tmp_path):
    with pytest.raises(InputError, match="row 2: Excel holds"):
        write_table(tmp_path / "out.xlsx", ["text"], [["x" * 40_000]])
    assert not list(tmp_path.iterdir())


def test_written_parquet_keeps_a_columns_type_unless_it_is_mixed(tmp_path):
    first = {"n": 1, "day": date(1980, 2, 11), "late": None, "float": 1, "mixed": 1, "none": None}
    last = first | {"late": 2, "float": 0.5, "mixed": "=x"}
    write_table(tmp_path / "out.parquet", list(first), [first.values()] * 700 + [last.values()])
    rows = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert rows == [first | {"mixed": "1"}] * 700 + [last]


@pytest.mark.parametrize("ending", ["xlsx", "parquet", "csv.gz", "csv.zst"])
def test_what_is_written_reads_back_and_a_failure_names_it(tmp_path, ending):
    path = tmp_path / f"people.{ending}"
    write_table(path, CELLS[0], CELLS[1:])
    assert not path.read_bytes().startswith(b"id")
    assert list(read_records(path)) == expected()
    (full := tmp_path / f"full.{ending}").symlink_to(Path("/dev/full"))
    with pytest.raises(OSError, match="No space left.*full"):
        write_table(full, CELLS[0], CELLS[1:])
