import gzip
import json
import lzma
import tracemalloc
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream_er.errors import InputError
from stream_er.records import Record, RecordKey
from stream_er.records.files import read_records, read_rows
from stream_er.records.record import MAX_RAW_BYTES

CLEAN = "id,name,city\n007,José García,Málaga\n8,Anna Müller,\n9,Tom Hale,York\n"
ROWS = [
    {"id": "007", "name": "José García", "city": "Málaga"},
    {"id": "8", "name": "Anna Müller", "city": None},
    {"id": "9", "name": "Tom Hale", "city": "York"},
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
EXPECTED = [
    Record(RecordKey("people", row["id"]), {k: v for k, v in row.items() if v and k != "id"})
    for row in ROWS
]


@pytest.fixture
def save(tmp_path):
    def save(content, name="people.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=|\r\n" + CLEAN.replace(",", "|"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no BOM": CLEAN.encode("utf-16-le"),
    "Windows": CLEAN.encode("cp1252"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Customers\n\n" + CLEAN,
    "padded title": "Customers,,\nExported,today,\n,,\n" + CLEAN,
    "header case and space": CLEAN.replace("id,name", " ID , name"),
    "repeated header": CLEAN.replace("9,", "id,name,city\n9,"),
    "short row": CLEAN.replace("Müller,", "Müller"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "spaces before quotes": CLEAN.replace(",", ", ").replace("York", '"York"'),
    "space after a quote": CLEAN.replace("Tom Hale", '"Tom Hale" '),
    "end-of-file mark": CLEAN + "\x1a",
    "NUL": CLEAN.replace("Tom Hale", "Tom\0Hale"),
    "JSON Lines": LINES + "\n{}\n",
    "JSON array": json.dumps(ROWS),
    "indented JSON": json.dumps(ROWS, indent=2).encode("utf-16"),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in ROWS),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_files_as_people_save_them(save, form):
    assert list(read_records(save(SAME_AS_CLEAN[form]))) == EXPECTED


REFUSED = {
    "line 5: the record has no id": CLEAN + ",Mia,Leeds\n",
    "line 5: the header has 3 cells and this row has 4": CLEAN + "1,Chen, Mia,Leeds\n",
    "line 5: the header has 3 cells and this row has 1": CLEAN + "3 rows\n",
    "line 5: this row is a total": CLEAN + "Total,3,\n",
    "line 5: the id was rounded": CLEAN + "1.23457E+17,Mia,Leeds\n",
    "line 5: a quote inside": CLEAN + '1,"Mia \\"M\\" Chen",Leeds\n',
    "line 3: a quote opens": CLEAN.replace("Anna", '"Anna'),
    "line 2: a quote opens": CLEAN.replace("José", '"José').replace("York", '"York"'),
    "line 1: this looks like a record": CLEAN.partition("\n")[2],
    "line 1: the header may take two rows": "Person,,Place\nname,age,city\nAda,36,York\n",
    "line 2: a header below a title, or": "name\nHale, Tom\nChen, Mia\n",
    "line 5: the record is larger": CLEAN + "1,x," + "y" * MAX_RAW_BYTES,
    "line 4: not valid JSON": LINES + '{"id": \n',
    "line 4: the record has no id": LINES + '{"name": "Mia"}\n',
    "line 2: this record has an id": '{"name": "Mia"}\n' + LINES,
    "line 1: the array is not closed": json.dumps(ROWS)[:-1],
    "line 1: one object wraps a list": json.dumps({"results": ROWS}),
    "not by gzip or zstd": lzma.compress(CLEAN.encode()),
    "[Tt]runcated": gzip.compress(CLEAN.encode())[:-20],
    "workbook": b"PK\x03\x04",
    "not a readable Parquet file": b"PAR1\x15 cut short",
    "empty": b"",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_faults_name_the_file_the_line_and_the_cause(save, cause):
    with pytest.raises(InputError, match=f"people.csv.*{cause}"):
        list(read_records(save(REFUSED[cause])))


def test_parquet(tmp_path):
    path = tmp_path / "people.parquet"
    pq.write_table(pa.Table.from_pylist(ROWS), path, row_group_size=2)
    assert list(read_records(path)) == EXPECTED
    pq.write_table(pa.table({"id": [1.0, 2.0**60]}), path)
    with pytest.raises(InputError, match="row 2: .* lost digits"):
        list(read_records(path))


def test_a_missing_file_or_column_is_an_error(save, tmp_path):
    with pytest.raises(InputError, match="cannot read .*absent.csv"):
        list(read_records(tmp_path / "absent.csv"))
    for option in ("id_column", "source_column"):
        with pytest.raises(InputError, match="no column 'ref'"):
            list(read_records(save(CLEAN), **{option: "ref"}))


def test_made_ids_follow_the_values_and_not_the_position(save):
    def ids(content):
        return [record.key.id for record in read_records(save(content))]

    first = ids("name\nAda\nAda\n")
    assert len(set(first)) == 2
    assert ids("name\nAda\nAda\n") == first
    assert set(first) & set(ids("name\nTom\nAda\n")) == {first[0]}


@pytest.mark.parametrize("value", ["1|2|3|4|5|6", "a;b;c", "http://" + "a." * 5000], ids=len)
def test_values_do_not_mislead_the_sniffer(save, value):
    found = list(read_records(save("name,tags\n" + f"Ada,{value}\n" * 60)))
    assert [record.values for record in found] == [{"name": "Ada", "tags": value}] * 60


def test_repeated_ids_are_all_yielded(save):
    assert len(list(read_records(save(CLEAN + "9,Tom,York\n")))) == 4


def test_rows_carry_their_first_line_and_every_column(save):
    path = save('id,tel,tel,,tel_2\n\n1,"a\nb",c,d,e\n2,f\n')
    assert list(read_rows(path)) == [
        (3, {"id": "1", "tel": "a\nb", "tel_3": "c", "column_4": "d", "tel_2": "e"}),
        (5, {"id": "2", "tel": "f", "tel_3": "", "column_4": "", "tel_2": ""}),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_be_on_the_last_line(save, encoding):
    text = "id,name\n" + "1,Tom Hale\n" * 20_000 + "2,José García\n"
    assert list(read_records(save(text.encode(encoding))))[-1].values == {"name": "José García"}


def test_encoding_and_delimiter_can_be_given(save):
    path = save("id~name\n1~Müller\n".encode("cp850"))
    [found] = read_records(path, encoding="cp850", delimiter="~")
    assert found.values == {"name": "Müller"}
    with pytest.raises(InputError, match="line 2: the text is not valid utf-8"):
        list(read_records(path, encoding="utf-8"))
    with pytest.raises(InputError, match="no text encoding named"):
        list(read_records(path, encoding="klingon"))


@pytest.mark.parametrize("form", ["csv", "jsonl", "json"])
def test_a_file_is_not_held_in_memory(save, form):
    rows = [{"id": str(number), "text": "word " * 2000} for number in range(4000)]
    if form == "csv":
        text = "id,text\n" + "".join(f"{row['id']},{row['text']}\n" for row in rows)
    else:
        text = json.dumps(rows) if form == "json" else "\n".join(map(json.dumps, rows))
    path = save(text, f"large.{form}")
    tracemalloc.start()
    try:
        assert [record.key.id for record in read_records(path)] == [row["id"] for row in rows]
        assert tracemalloc.get_traced_memory()[1] < len(text) * 0.7
    finally:
        tracemalloc.stop()


def test_int96_dates_keep_their_year(tmp_path):
    days = [datetime(9999, 12, 31), datetime(1500, 1, 1), datetime(1980, 2, 11, 10, 30)]
    table = pa.table({"id": [1, 2, 3], "until": pa.array(days, pa.timestamp("us"))})
    pq.write_table(table, path := tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    found = [record.values["until"] for record in read_records(path)]
    assert found == ["9999-12-31", "1500-01-01", "1980-02-11T10:30:00"]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", [pa.date32(), pa.timestamp("us"), pa.timestamp("ns")], ids=str)
def test_an_infinite_date_is_named_by_row_and_column(tmp_path, kind, sign):
    until = pa.array([0] * 1500 + [sign * (2 ** (kind.bit_width - 1) - 1)], kind)
    pq.write_table(pa.table({"id": range(1501), "until": until}), tmp_path / "t.parquet")
    with pytest.raises(InputError, match="t.parquet, row 1501: 'until' holds a date that is inf"):
        list(read_records(tmp_path / "t.parquet"))
