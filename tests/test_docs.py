"""The docs' examples run, their links lead somewhere, and their references are whole."""

import re
from pathlib import Path

import click
import msgspec
import pytest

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
