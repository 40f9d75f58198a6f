"""Single records: `entity`, `explain`, `delete` and `purge`."""

from typing import TYPE_CHECKING

import click

from stream_er.cli.stores import StoreAccess, on_existing_store, print_json, say, store_options

if TYPE_CHECKING:
    from stream_er.library import Deduplicator

left_argument = click.argument("left", nargs=2, metavar="SOURCE ID")
right_argument = click.argument("right", nargs=2, metavar="SOURCE ID")
entity_argument = click.argument(
    "names", nargs=-1, required=True, metavar="(SOURCE ID | ENTITY_ID)"
)


def entity_name(names: tuple[str, ...]) -> str | tuple[str, str]:
    if len(names) > 2:
        raise click.UsageError("give a source and an id, or one entity id")
    return names[0] if len(names) == 1 else (names[0], names[1])


@click.command()
@entity_argument
@store_options
def entity(access: StoreAccess, names: tuple[str, ...]) -> None:
    """Show an entity's records and golden record, as JSON."""
    name = entity_name(names)
    with access.store_or_client() as store:
        print_json(store.entity(name))


@click.command()
@left_argument
@right_argument
@on_existing_store
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def explain(
    store: "Deduplicator", left: tuple[str, str], right: tuple[str, str], as_json: bool
) -> None:
    """Say why two records are in one entity, or why they are not."""
    found = store.explain(left, right)
    if as_json:
        return print_json(found)
    click.echo(f"{'Together' if found.together else 'Apart'}, {found.summary}.")
    for step in found.steps:
        judged = (
            f", judged {step.judgement.label} by {step.judgement.by!r}" if step.judgement else ""
        )
        click.echo(f"\n{step.left} and {step.right}: score {step.score}{judged}")
        for field in step.fields:
            values = f"{field.left[:60]!r} | {field.right[:60]!r}"
            click.echo(f"  {field.log_odds:+6.2f}  {field.field!r}: {values}")


@click.command()
@click.argument("source")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@on_existing_store
def delete(store: "Deduplicator", source: str, ids: tuple[str, ...]) -> None:
    """Remove records of one source, and resolve their entities again."""
    before = len(store)
    store.delete(*((source, record_id) for record_id in ids))
    deleted = before - len(store)
    say(f"Deleted {deleted:,} records; {len(set(ids)) - deleted:,} were not in the store.")


@click.command()
@on_existing_store
def purge(store: "Deduplicator") -> None:
    """Apply the retention, and erase deleted values from the store's files."""
    before = len(store)
    store.purge()
    say(f"Expired {before - len(store):,} records. No deleted value is left in the store.")
