import csv

import pytest

from stream_er.records.export import escape_cell, unescape_cell, write_csv

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "\r=1", "'=1", "''-x"]
ORDINARY = ["-5", "-0.5", "+447700900123", "007", "a-b", "'tis", "'", "", "Zoë", "a\rb", 'a,"b"\n']


def test_only_formulas_are_changed():
    assert [escape_cell(text) for text in FORMULAS] == [f"'{text}" for text in FORMULAS]
    assert [escape_cell(text) for text in ORDINARY] == ORDINARY


def test_every_cell_reads_back(tmp_path):
    cells = [*FORMULAS, *ORDINARY, "'-5"]
    write_csv(tmp_path / "out.csv", cells, [cells])
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    assert rows[0][0] == rows[1][0] == "'=1+1"
    assert [list(map(unescape_cell, row)) for row in rows] == [cells, cells]


def test_a_failure_keeps_the_old_file(tmp_path):
    def rows():
        yield ["new"]
        raise RuntimeError

    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(RuntimeError):
        write_csv(path, ["id"], rows())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_link_and_its_permissions_are_kept(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    write_csv(link, ["id"], [[1]])
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"id\n1\n", 0o600)


def test_a_missing_folder_is_reported_by_the_given_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="out.csv"):
        write_csv(tmp_path / "absent" / "out.csv", ["id"], [])


@pytest.mark.parametrize("path", ["-", "/dev/stdout"])
def test_standard_output(capsys, path):
    write_csv(path, ["id"], [["é"]])
    assert capsys.readouterr().out == "id\né\n"
