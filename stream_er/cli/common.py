"""What the commands share: options, progress bars and the way that errors are shown."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stream_er.errors import StreamErError

if TYPE_CHECKING:
    from rich.progress import Progress

settings_option = click.option(
    "--settings",
    "settings_file",
    type=click.Path(path_type=Path),
    envvar="STREAM_ER_SETTINGS",
    help="A TOML settings file.",
)


class Commands(click.Group):
    """Shows an error that the user can act on as one line, with exit status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StreamErError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if isinstance(error, BrokenPipeError):  # as under `| head`, where click ends quietly
                raise
            parts = error.filename, error.strerror or error
            raise click.ClickException(": ".join(map(str, filter(None, parts)))) from error


def progress_bars() -> "Progress":
    """Bars on standard error, drawn only for a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=console,
        disable=not console.is_terminal,
    )
