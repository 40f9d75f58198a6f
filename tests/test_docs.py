"""The docs' examples run, their links lead somewhere, and their references are whole."""

import re
import shlex
from pathlib import Path

import click
import msgspec
import pandas
import pytest
from click.testing import CliRunner

from stream_er.cli import main
from stream_er.settings import Settings, load_settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_the_library_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [example] = blocks("reference/library.md", "python")
    names = {}
    exec(example, names)
    assert names["added"].new == 3


@pytest.fixture
def customers(tmp_path, monkeypatch):
    """The example's eight customers, of whom 1 is 2 and 3 is 4, in the files that pages name."""
    monkeypatch.chdir(tmp_path)
    frame = pandas.read_csv(ROOT / "examples" / "customers.csv")
    frame.to_excel("customers.xlsx", index=False)
    for name, rows in {"customers": frame, "crm": frame[0:4:2], "shop": frame[1:4:2]}.items():
        rows.to_csv(f"{name}.csv", index=False)
    return frame


def run_line(line):
    assert CliRunner().invoke(main, shlex.split(line)[1:], catch_exceptions=False).exit_code == 0


def test_the_readme_marks_a_workbook_and_a_frame(customers):
    [command] = [block for block in blocks("../README.md", "sh") if ".xlsx" in block]
    run_line(command)
    exec(blocks("../README.md", "python")[0], names := {})
    for marked in pandas.read_excel("marked.xlsx", engine="openpyxl"), names["marked"]:
        pandas.testing.assert_frame_equal(marked[customers.columns], customers)
        ines, ines_again, william, bill = marked["entity_id"][:4]
        assert ines == ines_again != william == bill


def test_the_examples_of_results_run(customers):
    for line in blocks("guides/results.md", "sh"):
        run_line(line)
    exec(blocks("guides/results.md", "python")[0], names := {})
    assert names["joined"][["id_x", "id_y"]].to_numpy().tolist() == [[1, 2], [3, 4]]
    assert pandas.read_csv("pairs.csv")["right_id"].tolist() == [2, 4]
    assert pandas.read_excel("clean.xlsx", engine="openpyxl")["record_count"].sum() == len(
        customers
    )


def test_the_examples_of_rules_run(customers, tmp_path):
    for line in blocks("guides/rules.md", "sh"):
        run_line(line)
    exec(blocks("guides/rules.md", "python")[0], names := {"frame": customers})
    assert names["marked"]["entity_id"].nunique() < len(customers)
    (tmp_path / "settings.toml").write_text(blocks("guides/rules.md", "toml")[0])
    assert load_settings(tmp_path / "settings.toml").rules.read_as == {"Kunde": "surname"}


def test_the_example_of_corrections_runs(customers):
    for line in blocks("guides/corrections.md", "sh")[0].splitlines():
        run_line(line)


def test_the_settings_example_loads(tmp_path):
    (tmp_path / "settings.toml").write_text(blocks("reference/settings.md", "toml")[0])
    assert load_settings(tmp_path / "settings.toml").rules.unique_sources == {"crm"}


def test_every_setting_is_documented():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    for section in msgspec.structs.fields(Settings):
        for key in section.type.__struct_fields__:
            assert re.search(rf"`\[?({section.name}\.)?{key}[`.]", text), f"{section.name}.{key}"


def test_every_command_is_documented():
    text = (ROOT / "docs/reference/cli.md").read_text(encoding="utf-8")
    for name, command in main.commands.items():
        for ending in command.commands if isinstance(command, click.Group) else [""]:
            assert f"`{name} {ending}".strip() in text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{target}#{anchor}"
