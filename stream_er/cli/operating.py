"""The operator's Kafka commands: `status`, `alerts` and `dead-letters`."""

import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stream_er.cli.common import settings_option
from stream_er.cli.service import quieten_clients
from stream_er.printing import printable

if TYPE_CHECKING:
    from stream_er.settings import Settings
    from stream_er_agents.kafka.cluster import Cluster

_json_option = click.option("--json", "as_json", is_flag=True, help="Write JSON, for programs.")
_topic_option = click.option("--topic", help="Only the letters that came from this topic.")


@click.command()
@_json_option
@settings_option
def status(as_json: bool, settings_file: Path | None) -> None:
    """Show the Kafka service's records, model, lag and dead letters."""
    from stream_er_agents.kafka.status import read_status

    with _connected(settings_file) as (cluster, _):
        found = read_status(cluster)
    if as_json:
        return _show_json(found)
    rows = [("Prefix", found.prefix)]
    if store := found.store:
        rematch = f", with {store.rematch_waiting:,} records to rematch"
        rows += [
            ("Records", f"{store.records:,}"),
            ("Model", store.model + (rematch if store.rematch_waiting else "")),
            ("Last commit", f"{max(0, time.time() - store.committed_at):,.0f} s ago"),
        ]
    else:
        rows.append(("Last commit", "none: no worker has served yet"))
    rows.append(("Dead letters", f"{found.dead_letters:,}"))
    for item in found.inputs:
        lag = f"{item.lag:,}" if item.partitions else "the topic does not exist"
        rows.append((f"Lag of {item.topic}", lag))
    width = max(len(name) for name, _ in rows)
    for name, value in rows:
        _show(f"{name:<{width}}  {value}")


@click.command()
@click.option("--from-start", is_flag=True, help="Begin with the matches that the topic holds.")
@click.option("--count", type=click.IntRange(1), help="Exit after this many.")
@_json_option
@settings_option
def alerts(from_start: bool, count: int | None, as_json: bool, settings_file: Path | None) -> None:
    """Follow the Kafka service's matches, until Ctrl-C."""
    with _connected(settings_file) as (cluster, _), suppress(KeyboardInterrupt):
        from stream_er.engine.events import MatchEvent
        from stream_er_agents.messages.wire import decode_versioned

        stream = cluster.stream(cluster.topics.matches)
        start = cluster.offsets([stream], first=from_start)[stream]
        click.echo(f"Following {stream.topic}", err=True)
        for message in islice(cluster.follow(stream, start), count):
            match = decode_versioned(message.value, MatchEvent, "a match")
            if as_json:
                _show_json(json.loads(message.value))
                continue
            at = datetime.fromtimestamp(message.timestamp / 1000)
            verdict = "retracted" if match.retracted else "match"
            told = f"{at:%F %T}  {verdict:<9}  {match.score:.3f}  {match.left}  {match.right}"
            why = match.entity_id, match.cause, match.reason, ",".join(match.agreeing_fields)
            _show("  ".join([told, *filter(None, why)]))


@click.group("dead-letters")
def dead_letters() -> None:
    """Inspect and replay the messages that the Kafka service could not use."""


@dead_letters.command("list")
@_topic_option
@click.option("--values", is_flag=True, help="Show each message's key and value too.")
@_json_option
@settings_option
def list_letters(
    topic: str | None, values: bool, as_json: bool, settings_file: Path | None
) -> None:
    """Show each letter's number, where its message came from, and why it was refused."""
    from stream_er_agents.kafka.dead_letters import read_letters

    count = 0
    with _connected(settings_file) as (cluster, _):
        for letter in read_letters(cluster):
            if topic not in (None, letter.topic):
                continue
            count += 1
            if not values:
                letter.key = letter.value = None
            if as_json:
                _show_json(letter)
                continue
            place = f"{letter.topic}/{letter.partition}@{letter.offset}" if letter.topic else "-"
            _show(f"{letter.number}  {place}  {letter.reason}")
            for name, part in (("key", letter.key), ("value", letter.value)):
                if part is not None:
                    _show(f"    {name}: {part.decode(errors='backslashreplace')}")
    click.echo(f"Dead letters: {count:,}.", err=True)


@dead_letters.command()
@click.argument("numbers", metavar="[NUMBER]...", nargs=-1, type=int)
@_topic_option
@click.option("--dry-run", is_flag=True, help="Say what would be sent, and send nothing.")
@settings_option
def replay(
    numbers: tuple[int, ...], topic: str | None, dry_run: bool, settings_file: Path | None
) -> None:
    """Send again the messages that can now be used: those of the numbered letters, or all."""
    from stream_er_agents.kafka.dead_letters import Replay, read_letters

    with _connected(settings_file) as (cluster, settings):
        letters = [
            letter
            for letter in read_letters(cluster)
            if topic in (None, letter.topic) and (not numbers or letter.number in numbers)
        ]
        if unknown := set(numbers) - {letter.number for letter in letters}:
            raise click.ClickException(f"there is no dead letter {min(unknown)}")
        plan = Replay(cluster, settings, letters)
        if not dry_run:
            plan.send()
    for number, reason in plan.refusals.items():
        _show(f"Left {number}: {reason}")
    _show(f"{'Would replay' if dry_run else 'Replayed'} {len(plan):,} of {len(letters):,}.")


@contextmanager
def _connected(settings_file: Path | None) -> Iterator[tuple["Cluster", "Settings"]]:
    """Creates no topics, so a mistyped prefix leaves nothing behind."""
    quieten_clients()
    from stream_er.settings import load_settings
    from stream_er_agents.kafka.cluster import Cluster

    settings = load_settings(settings_file)
    with closing(Cluster(settings.kafka, create=False)) as cluster:
        yield cluster, settings


def _show(line: str) -> None:
    click.echo(printable(line))


def _show_json(item: Any) -> None:
    import msgspec

    # Unlike msgspec, this escapes all but ASCII, and so every control character.
    click.echo(json.dumps(msgspec.to_builtins(item)))
