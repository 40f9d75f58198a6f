"""The Kafka commands: `seed`, `worker`, `retrainer` and `produce`."""

import logging
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_er.cli.common import progress_bars, settings_option
from stream_er.cli.stores import open_store, say, state_option
from stream_er.errors import StreamErError

if TYPE_CHECKING:
    from stream_er.settings import Settings

_STATE = click.Path(file_okay=False, path_type=Path)


@click.command()
@state_option
@settings_option
def seed(state: Path, settings_file: Path | None) -> None:
    """Make a store the state of an empty Kafka prefix, for workers to go on from.

    Entity ids, judgements, rules and the model carry over, and no alert is raised. If it is
    interrupted, the same command finishes the work.
    """
    quieten_clients()
    from stream_er.records import Rules
    from stream_er.settings import load_settings
    from stream_er_agents import seeding
    from stream_er_agents.kafka.cluster import Cluster

    settings = load_settings(settings_file)
    with (
        open_store(state, settings, None, create=False) as store,
        closing(Cluster(settings.kafka)) as cluster,
    ):
        view = store.scoring()
        if settings.rules not in (Rules(), view.rules):
            raise click.ClickException(
                "the settings have other [rules] than the store, so a worker would rematch it "
                "at once: run `resolve` with these settings first, or take the section out"
            )
        with progress_bars() as bars:
            task = bars.add_task("Transactions", total=None)
            is_new = seeding.seed(store, cluster, lambda: bars.advance(task))
        if not is_new:
            return say(f"The prefix {settings.kafka.prefix} was seeded from this store already.")
        say(
            f"Seeded {settings.kafka.prefix} with {len(view):,} records and model "
            f"{view.model.version}. Start a worker with an empty state directory."
        )
        if unnamed := sorted(view.dropped - settings.input.drop):
            say(f"Workers go on dropping {unnamed}. For `produce`, add them to input.drop.")


@click.command()
@click.option(
    "--state", type=_STATE, default="state/worker", show_default=True, help="The worker's store."
)
@settings_option
def worker(state: Path, settings_file: Path | None) -> None:
    """Resolve the records topic into matches, reviews and entities, until stopped."""
    with _as_service(settings_file) as settings:
        from stream_er_agents.worker import run_worker

        run_worker(settings, state)


@click.command()
@click.option(
    "--state",
    type=_STATE,
    default="state/retrainer",
    show_default=True,
    help="The retrainer's own copy of the store.",
)
@click.option("--once", is_flag=True, help="Check once, train if that is due, and exit.")
@settings_option
def retrainer(state: Path, once: bool, settings_file: Path | None) -> None:
    """Learn from the stream and the labels topic, and publish better models."""
    with _as_service(settings_file) as settings:
        from stream_er_agents.retrainer import run_retrainer

        run_retrainer(settings, state, once=once)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option("--id-column", help="The column of record ids.  [default: id]")
@click.option("--source-column", help="The column of source names.  [default: source]")
@settings_option
def produce(
    files: tuple[Path, ...],
    id_column: str | None,
    source_column: str | None,
    settings_file: Path | None,
) -> None:
    """Send the records in files to the records topic."""
    quieten_clients()
    logging.basicConfig(format="%(message)s")  # such as the encoding that a file was taken to have
    from msgspec.structs import replace

    from stream_er.records.files import input_files, refuse_shared_ids
    from stream_er.settings import load_settings
    from stream_er_agents.kafka.cluster import Cluster
    from stream_er_agents.kafka.publishing import publish_records

    settings = load_settings(settings_file)
    reading = replace(
        settings.input,
        id_column=id_column or settings.input.id_column,
        source_column=source_column or settings.input.source_column,
    )
    inputs = input_files(files, reading)
    refuse_shared_ids(inputs)
    started, total = time.monotonic(), 0
    with closing(Cluster(settings.kafka)) as cluster, progress_bars() as bars:
        for file in inputs:
            records = bars.track(file.records(), description=file.path.name)
            total += publish_records(cluster, settings, records)
    seconds = time.monotonic() - started
    click.echo(f"Sent {total:,} records to {cluster.topics.records} in {seconds:.1f} s.")


@contextmanager
def _as_service(settings_file: Path | None) -> Iterator["Settings"]:
    """Log to standard error, last words included, and take SIGTERM as a request to stop."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    from stream_er.settings import load_settings
    from stream_er_agents.logs import start_logging

    settings, logger = load_settings(settings_file), logging.getLogger("stream_er_agents")
    start_logging(as_json=settings.kafka.log_format == "json")
    quieten_clients()
    try:
        yield settings
    except (StreamErError, OSError) as error:
        logger.error("%s", error)
        sys.exit(1)
    except Exception:
        logger.exception("Stopped by an unexpected error")
        sys.exit(1)


def quieten_clients() -> None:
    # They log every retry. A failure that matters is raised, and shown once.
    for name in ("kafka", "aiokafka"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
