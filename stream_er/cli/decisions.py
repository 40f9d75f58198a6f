"""Correcting entities: `split`, `join`, `undo` and `history`."""

import time
from typing import TYPE_CHECKING

import click

from stream_er.cli.records import entity_argument, entity_name
from stream_er.cli.stores import by_option, on_existing_store, print_json, say

if TYPE_CHECKING:
    from stream_er.library import Deduplicator
    from stream_er.queries.history import HistoryItem

note_option = click.option("--note", default="", help="Why, for the history.")


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="SOURCE ID [SOURCE ID]...")
@on_existing_store
@by_option
@note_option
def split(store: "Deduplicator", names: tuple[str, ...], by: str, note: str) -> None:
    """Take records out of their entity, to be an entity of their own."""
    keys = _keys(names)
    if number := store.split(*keys, by=by, note=note):
        say(f"Split off, as the entity {store.entity(keys[0]).id}. {_how_to_undo(number)}")


@click.command()
@click.argument("names", nargs=-1, metavar="(ENTITY_ID ENTITY_ID | SOURCE ID SOURCE ID)")
@on_existing_store
@by_option
@note_option
def join(store: "Deduplicator", names: tuple[str, ...], by: str, note: str) -> None:
    """Make two entities one."""
    if len(names) not in (2, 4):
        raise click.UsageError("give two entity ids, or a source and an id for a record of each")
    left, right = names if len(names) == 2 else _keys(names)
    if number := store.join(left, right, by=by, note=note):
        say(f"Joined, as the entity {store.entity(left).id}. {_how_to_undo(number)}")


@click.command()
@click.argument("number", type=click.IntRange(min=1))
@on_existing_store
@by_option
@note_option
def undo(store: "Deduplicator", number: int, by: str, note: str) -> None:
    """Take back a split or a join. `history` gives its number."""
    store.undo(number, by=by, note=note)


@click.command()
@entity_argument
@on_existing_store
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def history(store: "Deduplicator", names: tuple[str, ...], as_json: bool) -> None:
    """Show an entity's merges, splits and judgements, newest first."""
    items = store.history(entity_name(names))
    if as_json:
        return print_json(items)
    for item in items:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(item.at))
        click.echo(f"{when}  {_describe(item)}")


def _keys(names: tuple[str, ...]) -> list[tuple[str, str]]:
    if len(names) % 2:
        raise click.UsageError("give a source and an id for each record")
    return list(zip(names[::2], names[1::2], strict=True))


def _how_to_undo(number: int) -> str:
    return f"`stream-er undo {number}` takes it back."


def _describe(item: "HistoryItem") -> str:
    records = ", ".join(map(str, item.records)) or "deleted records"
    who = f" by {item.by!r}" if item.by else ""
    if (why := item.why) is None:
        return f"{records} {'stored' if item.kind == 'stored' else f'judged {item.kind}'}{who}"
    if more := (item.count or 0) - len(item.records):
        records += f" and {more:,} more"
    parts = [
        (why.detail or why.cause).replace("_", " "),
        f" {why.record}" if why.record else "",
        f" {item.model}" if why.detail == "model" else "",
        f" {item.number}" if why.detail in ("split", "join") else "",
        who,
        f", {why.note!r}" if why.note else "",
        ", since undone" if item.undone else "",
    ]
    return f"{records} {item.kind} from {item.from_id} into {item.to_id}: {''.join(parts)}"
