"""Opening a store for a command."""

import getpass
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from stream_er.cli.common import progress_bars, settings_option

if TYPE_CHECKING:
    from stream_er.library import Deduplicator
    from stream_er.settings import Settings
    from stream_er.web.client import ServiceClient

state_option = click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The store's directory.",
)
by_option = click.option(
    "--by", default=getpass.getuser, help="Who judged.  [default: your user name]"
)
events_option = click.option(
    "--events",
    "events_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Append the events of this run to a JSON Lines file.",
)


def _as_csv(context: click.Context, option: click.Parameter, path: Path) -> Path:
    if path.suffix.lower() in (".parquet", ".json", ".jsonl", ".xlsx", ".tsv"):
        raise click.BadParameter(f"this writes CSV, not {path.suffix}")
    return path


out_option = click.option(
    "--out",
    callback=_as_csv,
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    required=True,
    help="The CSV file to write, or - for standard output.",
)


def store_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--state` and `--url`, and passes the command a `StoreAccess` first."""

    @click.option(
        "--state",
        type=click.Path(file_okay=False, path_type=Path),
        help="The store's directory. `serve` or a worker may be running on it.",
    )
    @click.option("--url", help="In place of --state, the address of `serve` or of any worker.")
    @settings_option
    @events_option
    @wraps(command)
    def run(
        state: Path | None,
        url: str | None,
        settings_file: Path | None,
        events_file: Path | None,
        **rest: Any,
    ) -> None:
        from stream_er.settings import load_settings

        if (state is None) == (url is None):
            raise click.UsageError("give either --state or --url")
        command(StoreAccess(state or url or "", load_settings(settings_file), events_file), **rest)

    return run


def on_existing_store(command: Callable[..., None]) -> Callable[..., None]:
    """Add the store's options to a command, and pass it the open store first."""

    @wraps(command)
    def run(access: StoreAccess, **rest: Any) -> None:
        with access.store() as store:
            command(store, **rest)

    return store_options(run)


class StoreAccess(NamedTuple):
    """A store that is opened here if it is free, and otherwise reached through its service."""

    place: Path | str  # its directory, or the service's URL
    settings: "Settings"
    events_file: Path | None

    @contextmanager
    def store_or_client(self) -> Iterator["Deduplicator | ServiceClient"]:
        """For a question that a service can answer whole, with no copy of its store."""
        from stream_er.storage.owner import owner_url
        from stream_er.storage.rocksdb import InUseError

        with ExitStack() as stack:
            reached: Deduplicator | ServiceClient
            if isinstance(self.place, str):
                reached = self._client(self.place)
            else:
                try:
                    opening = open_store(self.place, self.settings, self.events_file, create=False)
                    reached = stack.enter_context(opening)
                except InUseError:
                    if (url := owner_url(self.place)) is None:
                        raise
                    reached = self._client(url)
            yield reached

    @contextmanager
    def store(self) -> Iterator["Deduplicator"]:
        from stream_er.library import Deduplicator

        with self.store_or_client() as reached:
            if isinstance(reached, Deduplicator):
                yield reached
            else:
                from stream_er.web.remote import remote_store

                with remote_store(reached, self.settings) as store:
                    yield store

    def _client(self, url: str) -> "ServiceClient":
        from stream_er.web.client import ServiceClient

        if self.events_file:
            raise click.UsageError("--events cannot record a running service's events")
        _show_notices()
        return ServiceClient(url, self.settings.web.token)


@contextmanager
def open_store(
    state: Path, settings: "Settings", events_file: Path | None, *, create: bool
) -> Iterator["Deduplicator"]:
    from stream_er.library import Deduplicator

    _show_notices()
    with ExitStack() as stack:
        bars, tasks = progress_bars(), {}
        stack.callback(bars.stop)

        def show(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
            bars.update(tasks[stage], completed=done, total=total)
            bars.start()
            if done == total:  # a live display would swallow what the command prints next
                bars.stop()
                bars.remove_task(tasks.pop(stage))

        yield stack.enter_context(
            Deduplicator(
                state,
                settings,
                create=create,
                events_file=events_file,
                on_progress=show,
            )
        )


def say(message: str) -> None:
    """Summaries go to standard error, so that `--out -` gives nothing but the file."""
    click.echo(message, err=True)


def print_json(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value)).decode())


class _Notices(logging.Handler):
    """Shows each notice once, though a file is read more than once."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._shown:
            self._shown.add(message)
            say(message)


def _show_notices() -> None:
    logger = logging.getLogger("stream_er")
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO)
