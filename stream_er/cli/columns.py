"""How the columns were read: `columns`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_er.cli.stores import on_existing_store, print_json, say
from stream_er.printing import printable

if TYPE_CHECKING:
    from stream_er.library import Deduplicator
    from stream_er.queries.columns import ColumnReading

_PREAMBLE = """\
# How stream-er read the columns. Change a kind, and pass this file to `resolve --settings`.
# A column of the kind "ignored" is not compared. Delete a line to have its kind inferred again.
"""
# As comments, since a file's rules take the place of those that the store remembers.
_MORE = """
# Other settings for columns. A [rules] section replaces all the rules that the store has.
# [rules]
# read_as = { "a column" = "another source's column that holds the same" }
# match_on = ["the only columns to compare"]
# must_agree = ["a column with one value in each entity"]
# [input]
# drop = ["a column never to store"]
# keep_id = true  # compare the id column too
"""


@click.command()
@on_existing_store
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write this as a new settings file, to edit.",
)
@click.option("--json", "as_json", is_flag=True, help="Write JSON, for programs.")
def columns(store: "Deduplicator", out: Path | None, as_json: bool) -> None:
    """Show each column's kind, role and weight, and what it is compared with."""
    readings = store.columns()
    if out:
        with out.open("x", encoding="utf-8") as file:  # an existing one may hold the user's edits
            file.write(_as_settings(readings))
        say(f"Wrote the settings to {out}.")
    if as_json:
        return print_json(readings)
    rows = [["column", "kind", "role", "weight", "effect", "compared with"], *map(_cells, readings)]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    if not any(reading.importance for reading in readings):
        say("Weights are measured on the model's matches, and there are none.")


def _cells(reading: "ColumnReading") -> list[str]:
    found, is_used = reading.importance, reading.role != "is left out"
    weight = [f"{found.weight:.0%}", found.effect] if found else ["", ""]
    partners = ", ".join(["itself"] * is_used + reading.compared_with)
    return list(map(printable, [reading.column, reading.kind, reading.role, *weight, partners]))


def _as_settings(readings: Sequence["ColumnReading"]) -> str:
    from stream_er.values.kinds import KINDS_BY_NAME

    lines = [f"{_PREAMBLE}# Kinds: {', '.join(KINDS_BY_NAME)}.\n\n[model.kinds]"]
    for reading in readings:
        *_, role, weight, effect, partners = _cells(reading)
        notes = (
            role,
            weight and f"weight {weight}",
            effect,
            partners and f"compared with {partners}",
        )
        lines.append(
            f'{_quoted(reading.column)} = "{reading.kind}"  # {"; ".join(filter(None, notes))}'
        )
    return "\n".join([*lines, _MORE])


def _quoted(text: str) -> str:
    """A JSON string is a TOML one, except that TOML also escapes DEL."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
