"""`demo`: the whole loop on generated people, with no broker."""

import shlex
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

from stream_er.cli.stores import open_store


@click.command()
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the demo's store in this new directory, to try other commands on.",
)
@click.option("--records", type=click.IntRange(min=500), default=5000, show_default=True)
def demo(state: Path | None, records: int) -> None:
    """Catch duplicates in generated people, answer reviews, and retrain."""
    from stream_er.demo import run_demo
    from stream_er.settings.sections import ModelSettings, Settings

    if state and state.exists() and any(state.iterdir()):
        raise click.ClickException(f"{state} is not empty: give the demo a new directory")
    with ExitStack() as stack:
        directory = state or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # Pinned, so that each step of learning happens where the demo shows it.
        settings = Settings(model=ModelSettings(pinned=True))
        with open_store(directory, settings, None, create=True) as store:
            run_demo(store, records, click.echo)
    keep = "" if state else "stream-er demo --state demo && "
    serve = f"stream-er serve --state {shlex.quote(str(state or 'demo'))}"
    click.echo(f"\nOpen the review console on this store:  {keep}{serve}")
    click.echo("Next, your own file:  stream-er resolve FILE --state DIR --out entities.csv")
