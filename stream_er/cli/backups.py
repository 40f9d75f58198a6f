"""Looking after a store: `backup`, `restore` and `check`."""

from datetime import UTC, datetime
from pathlib import Path

import click

from stream_er.cli.stores import say, state_option

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@state_option
@click.option("--out", type=_FILE, required=True, help="The file to write. It must not exist.")
def backup(state: Path, out: Path) -> None:
    """Copy a store into one file. It may be in use."""
    from stream_er.storage import backups

    backups.back_up(state, out)
    say(f"Wrote {out.stat().st_size:,} bytes to {out}.")


@click.command()
@click.argument("file", type=_FILE)
@state_option
def restore(file: Path, state: Path) -> None:
    """Fill an empty state directory from a backup."""
    from stream_er.storage import backups

    made_at = datetime.fromtimestamp(backups.restore(file, state).made_at, UTC)
    say(f"Restored {state} as it was at {made_at:%Y-%m-%d %H:%M:%S} UTC.")


@click.command()
@state_option
def check(state: Path) -> None:
    """Look for damage in a store. It may be in use."""
    from stream_er.queries import consistency

    problems = consistency.check(state)
    for problem in problems:
        click.echo(problem)
    if problems:
        raise click.ClickException(
            f"{state} is damaged: restore a backup, or give a worker an empty directory"
        )
    say(f"Found no damage in {state}.")
