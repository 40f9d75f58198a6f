"""Files in and out: `resolve` and `export`."""

import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

import click

from stream_er.cli.stores import on_existing_store, open_store, out_option, say, store_options

if TYPE_CHECKING:
    from stream_er.library import Deduplicator


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@store_options
@out_option
@click.option(
    "--link-only/--no-link-only",
    default=None,
    help="Compare records across sources only. The store remembers this.",
)
@click.option(
    "--unique-sources",
    metavar="A,B",
    help="Sources that hold each entity at most once. The store remembers them.",
)
@click.option("--id-column", help="The column of record ids.  [default: id]")
@click.option("--source-column", help="The column of source names.  [default: source]")
@click.option(
    "--source",
    "sources",
    metavar="NAME",
    multiple=True,
    help="The files' source, given once or once for each.  [default: the file's name]",
)
@click.option("--sheet", help="The sheet to read, where a workbook has several.")
@click.option(
    "--replace/--keep-both",
    "replaces",
    default=None,
    help="Where ids seem to mean other records than the store's: replace the stored ones, or "
    "keep an id under each of two sources.",
)
@click.option("--pin-model", is_flag=True, help="Do not adapt the model to these files.")
def resolve(
    files: tuple[Path, ...],
    state: Path,
    settings_file: Path | None,
    events_file: Path | None,
    out: Path,
    link_only: bool | None,
    unique_sources: str | None,
    id_column: str | None,
    source_column: str | None,
    sources: tuple[str, ...],
    sheet: str | None,
    replaces: bool | None,
    pin_model: bool,
) -> None:
    """Add CSV, TSV, JSON Lines or Parquet files to a store, and write each record's entity."""
    from msgspec.structs import replace

    from stream_er.records import Rules
    from stream_er.records.files import input_files
    from stream_er.settings import load_settings

    started, settings = time.monotonic(), load_settings(settings_file)
    for path in filter(Path.exists, files):
        for option, written in ("--out", out), ("--events", events_file):
            if written and written.exists() and written.samefile(path):
                raise click.ClickException(f"{option} would overwrite the input file {path}")
    if events_file and events_file.resolve() == out.resolve():
        raise click.ClickException("--out and --events name one file")
    out.parent.stat()
    settings = replace(
        settings,
        input=replace(
            settings.input,
            id_column=id_column or settings.input.id_column,
            source_column=source_column or settings.input.source_column,
            sheet=sheet or settings.input.sheet,
        ),
        model=replace(settings.model, pinned=pin_model or settings.model.pinned),
    )
    inputs = input_files(files, settings.input, sources)
    with open_store(state, settings, events_file, create=True) as store:
        rules = store.view.next_rules if settings.rules == Rules() else settings.rules
        if link_only is not None:
            rules = replace(rules, link_only=link_only)
        if unique_sources is not None:
            names = filter(None, map(str.strip, unique_sources.split(",")))
            rules = replace(rules, unique_sources=frozenset(names))
        added = store.add_files(*inputs, rules=rules, replace=replaces)
        say(
            f"Added {added.new:,} records, updated {added.updated:,} and found "
            f"{added.unchanged:,} unchanged, in {time.monotonic() - started:.1f} s."
        )
        if added.rekeyed:
            say(f"{added.rekeyed:,} of those updated have another source or id now.")
        if added.expired:
            say(f"Deleted {added.expired:,} records that were older than store.retention_days.")
        if added.repeated:
            say(
                f"{added.repeated:,} rows repeat an id (the first is {added.first_repeated}). "
                "The last row with each id was kept."
            )
        _warn_of_idle_rules(store)
        _write_assignments(store, out)


@click.command()
@on_existing_store
@out_option
@click.option("--golden", is_flag=True, help="Write one merged record for each entity instead.")
def export(store: "Deduplicator", out: Path, golden: bool) -> None:
    """Write source, id and entity_id for every record in a store."""
    if golden:
        _write_golden(store, out)
    else:
        _write_assignments(store, out)


def _write_golden(store: "Deduplicator", out: Path) -> None:
    import msgspec

    from stream_er.queries import lookup
    from stream_er.records.export import write_csv

    view = store.matched()
    fields: dict[str, str] = {}  # in order of first appearance
    # The header needs every entity's fields, so the rows wait in a file that has no name.
    with TemporaryFile(dir=store.directory) as spool:
        for entity in lookup.entities(view, store.settings.golden):
            values = {name: chosen.value for name, chosen in entity.golden.items()}
            fields |= values
            spool.write(msgspec.json.encode((entity.id, len(entity.records), values)) + b"\n")
        spool.seek(0)
        rows = (
            [*head, *[values.get(field, "") for field in fields]]
            for *head, values in map(msgspec.json.decode, spool)
        )
        write_csv(out, ["entity_id", "record_count", *fields], rows)
    say(f"Wrote {lookup.entity_count(view):,} golden records to {out}.")


def _write_assignments(store: "Deduplicator", out: Path) -> None:
    from stream_er.queries import lookup
    from stream_er.records.export import write_csv

    view = store.matched()
    rows = ((key.source, key.id, entity) for key, entity in lookup.assignments(view))
    write_csv(out, ["source", "id", "entity_id"], rows)
    records, entities = len(store), lookup.entity_count(view)
    say(
        f"Wrote {records:,} records in {entities:,} entities to {out}: "
        f"{records - entities:,} are duplicates, by model {view.model.version}."
    )


def _warn_of_idle_rules(store: "Deduplicator") -> None:
    rules = store.view.rules
    if not rules.link_only and not rules.unique_sources:
        return  # finding the sources takes a pass over every key
    sources = {key.source for key in store.view.row_by_key}
    for missing in sorted(rules.unique_sources - sources):
        say(f"The unique source {missing!r} has no records yet.")
    if rules.link_only and len(sources) == 1:
        say("Nothing was compared: --link-only needs records from two sources.")
