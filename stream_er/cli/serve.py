"""`serve`: the review console and the HTTP API, on a local store."""

import logging
from contextlib import suppress
from pathlib import Path

import click

from stream_er.cli.common import settings_option
from stream_er.cli.stores import say


@click.command()
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The store's directory. A new store is made if it has none.",
)
@click.option("--host", help="Any but a loopback address needs a token.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="0 takes a free one.  [default: 8765]")
@settings_option
def serve(state: Path, host: str | None, port: int | None, settings_file: Path | None) -> None:
    """Serve the review console and the HTTP API, until stopped."""
    import asyncio

    from msgspec import convert, structs

    from stream_er.settings import load_settings
    from stream_er.settings.sections import WebSettings

    settings = load_settings(settings_file)
    given = {name: value for name, value in (("host", host), ("port", port)) if value is not None}
    web = convert(structs.asdict(settings.web) | given, WebSettings)
    settings = structs.replace(settings, web=web)

    from stream_er.storage import Store
    from stream_er.web.local.backend import serve_store
    from stream_er.web.signals import on_stop_signal

    async def run(store: Store) -> None:
        task = asyncio.create_task(serve_store(store, settings, announce))
        with on_stop_signal(task.cancel), suppress(asyncio.CancelledError):
            await task

    def announce(url: str) -> None:
        say(f"The console is at {url} (Ctrl-C stops it).")

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    with Store(state) as store:
        say("Loading the engine; its first start compiles for up to a minute.")
        asyncio.run(run(store))
