"""Choosing how to block: `tune-blocking`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_er.cli.common import settings_option

if TYPE_CHECKING:
    from stream_er.training.tuning import Tuning

_MARKS = "MSBsb"  # in the order of the families tried
_LINES, _DECADES, _DECADE_WIDTH = 20, 3, 20


@click.command("tune-blocking")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@settings_option
@click.option(
    "--candidates",
    "budget",
    type=click.IntRange(min=1),
    default=100,
    show_default=True,
    help="How many records may share a band with each one.",
)
def tune_blocking(files: tuple[Path, ...], settings_file: Path | None, budget: int) -> None:
    """Plot recall against candidates per record for each LSH family, and recommend settings."""
    from stream_er.records.files import input_files, refuse_shared_ids
    from stream_er.settings import load_settings
    from stream_er.training.tuning import NEIGHBOURS, Tuning

    settings = load_settings(settings_file)
    inputs = input_files(files, settings.input)
    refuse_shared_ids(inputs)
    records = {record.key: record for file in inputs for record in file.records()}
    tuning = Tuning.of(list(records.values()), settings, budget)
    truth = (
        f"Among {tuning.record_count:,} records, {tuning.pair_count:,} pairs stand in for the "
        f"truth: a sample's {NEIGHBOURS} exact\nTF-IDF neighbours each, where the model calls them "
        "matches. True recall is lower, as\nduplicates that are spelt very differently are not "
        "among them."
    )
    click.echo("\n\n".join((truth, _plot(tuning), _table(tuning), _advice(tuning))))


def _plot(tuning: "Tuning") -> str:
    """Each family's best recall within each budget, on a logarithmic axis."""
    from stream_er.evaluation.blocking import best_within

    width = _DECADES * _DECADE_WIDTH + 1
    grid = [[" "] * width for _ in range(_LINES + 1)]
    for mark, points in zip(_MARKS, tuning.curves.values(), strict=True):
        for column in range(0, width, 2):
            if best := best_within(points, 10 ** (column / _DECADE_WIDTH)):
                line = grid[math.ceil((1 - best.recall) * _LINES - 0.5)]
                line[column] = mark if line[column] == " " else "*"
    ticks = "".join(f"{10**decade:<{_DECADE_WIDTH}}" for decade in range(_DECADES + 1))
    lines = [
        "Recall of the bands alone",
        *(f"{1 - i / _LINES:4.2f} |{''.join(line)}" for i, line in enumerate(grid)),
        f"     +{'-' * width}",
        f"      {ticks}",
        "      candidates per record",
        *(f"      {mark}  {name}" for mark, name in zip(_MARKS, tuning.curves, strict=True)),
        "      *  several",
    ]
    return "\n".join(line.rstrip() for line in lines)


def _table(tuning: "Tuning") -> str:
    from stream_er.matching.blocking import Bands
    from stream_er.training.tuning import name_of

    lines = [f"{'In the whole blocker':48}bands  rows  recall  candidates  µs a record"]
    for place, (point, seconds) in enumerate(tuning.finalists):
        name, bands = name_of(point.settings), Bands.choose(point.settings)
        lines.append(
            f"{name if place else f'{name} (present)':48}{bands.count:5}{bands.rows:6}"
            f"{point.recall:8.3f}{point.candidates:12.1f}{seconds * 1e6:13.0f}"
        )
    return "\n".join(lines)


def _advice(tuning: "Tuning") -> str:
    from msgspec import structs

    recommended = tuning.recommended
    if recommended == tuning.finalists[0][0].settings:
        return "Keep the present settings: none finds more pairs than chance would explain."
    chosen = structs.asdict(recommended)
    if recommended.family != "bucketed_projection":
        del chosen["width"]
    keys = (f"{key} = {value!r}" for key, value in chosen.items())
    return "\n".join(("Recommended settings:\n\n[training.blocking]", *keys))
