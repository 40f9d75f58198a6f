import csv
import shlex

import pytest
from click.testing import CliRunner

from stream_er.cli import main

PEOPLE = """id,first_name,surname,dob,street,email
1,Ines,Farrow,1980-02-11,7 Dyer Street,ines.farrow@example.org
2,Ines,Farow,1980-02-11,7 Dyer St,ines.farrow@example.org
3,Tobias,Quell,1955-09-30,120 Orchard Road,tq@example.net
007,=cmd|Wen,Harrowgate,1999-12-01,3 Pier Lane,wen@example.com
"""


class Shell:
    def __init__(self, directory):
        self.directory = directory

    def __call__(self, line, status=0):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def rows(self, name):
        with (self.directory / name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def write(self, name, rows):
        with (self.directory / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
            writer.writeheader()
            writer.writerows(rows)

    def entities(self, name="out.csv"):
        return {row["id"]: row["entity_id"] for row in self.rows(name)}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command line in a folder that holds `people.csv`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.csv").write_text(PEOPLE)
    return Shell(tmp_path)
