"""The `stream-er` command. Commands import the engine late, so that `--help` is quick."""

import click

from stream_er.cli.backups import backup, check, restore
from stream_er.cli.columns import columns
from stream_er.cli.common import Commands
from stream_er.cli.decisions import history, join, split, undo
from stream_er.cli.demo import demo
from stream_er.cli.files import export, resolve
from stream_er.cli.models import model
from stream_er.cli.operating import alerts, dead_letters, status
from stream_er.cli.records import delete, entity, explain, purge
from stream_er.cli.reviews import judge, quality, review, train
from stream_er.cli.search import search
from stream_er.cli.serve import serve
from stream_er.cli.service import produce, retrainer, seed, worker
from stream_er.cli.topics import topics
from stream_er.cli.tuning import tune_blocking


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="stream-er")
def main() -> None:
    """Find the records that describe the same thing, in files and Kafka streams."""


for command in (
    *(demo, resolve, export, columns, entity, search, explain, delete, purge),
    *(judge, review, train, quality, model, serve, tune_blocking),
    *(split, join, undo, history),
    *(backup, restore, check),
    *(seed, worker, retrainer, produce, status, alerts, dead_letters, topics),
):
    main.add_command(command)
