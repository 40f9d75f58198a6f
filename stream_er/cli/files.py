"""Files in and out: `resolve` and `export`."""

import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from stream_er.cli.common import settings_option
from stream_er.cli.rules import names_in, rule_options
from stream_er.cli.stores import events_option, on_existing_store, open_store, say
from stream_er.cli.summaries import quality_lines

if TYPE_CHECKING:
    from stream_er.library import Deduplicator
    from stream_er.records import RecordKey
    from stream_er.records.files import InputFile

_FORMS = {
    "with-values": "Add entity_size, confidence and each record's own columns.",
    "pairs": "Write the matched pairs instead, with scores, reasons and both records' values.",
    "golden": "Write one merged record for each entity instead.",
}
_NOT_WRITTEN = {".json", ".jsonl", ".ndjson", ".tsv", ".xls", ".xlsb", ".xlsm", ".ods", ".zip"}


def _writable(context: click.Context, option: click.Parameter, path: Path) -> Path:
    endings = Path(path.name.lower()).suffixes or [""]
    ending = endings[-1]
    if ending in (".gz", ".zst") and {*endings[-2:]} & {*_NOT_WRITTEN, ".xlsx", ".parquet"}:
        raise click.BadParameter("only CSV is written compressed")
    if ending in _NOT_WRITTEN:
        raise click.BadParameter(f"this writes CSV, .xlsx or .parquet, not {ending}")
    return path


def _html_path(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Its ending keeps it from taking the place of a table."""
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter("the report's name must end in .html")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    return path


def _choose_form(context: click.Context, option: click.Parameter, is_given: bool) -> None:
    """The flags of `_FORMS` reach the command as one argument, `form`."""
    if context.params.setdefault("form", None) and is_given:
        raise click.UsageError("give only one of --with-values, --pairs and --golden")
    if is_given:
        context.params["form"] = option.name


def _result_options(command: Callable[..., None]) -> Callable[..., None]:
    for form, text in reversed(_FORMS.items()):
        command = click.option(
            f"--{form}", is_flag=True, expose_value=False, callback=_choose_form, help=text
        )(command)
    command = click.option(
        "--report",
        callback=_html_path,
        type=click.Path(dir_okay=False, path_type=Path),
        help="Also write a report on the result, as one HTML file.",
    )(command)
    return click.option(
        "--out",
        callback=_writable,
        type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
        required=True,
        help="The file to write: .xlsx, .parquet, or else CSV. - is standard output.",
    )(command)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    help="The store's directory. Without it, nothing is kept for a later run.",
)
@settings_option
@events_option
@_result_options
@rule_options
@click.option(
    "--drop",
    metavar="A,B",
    multiple=True,
    help='Columns that are never stored. The store remembers them, until "" clears them.',
)
@click.option("--keep-id", is_flag=True, help="Use the id column for matching too.")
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
    state: Path | None,
    settings_file: Path | None,
    events_file: Path | None,
    out: Path,
    report: Path | None,
    form: str | None,
    stated: dict[str, Any],
    drop: tuple[str, ...],
    keep_id: bool,
    id_column: str | None,
    source_column: str | None,
    sources: tuple[str, ...],
    sheet: str | None,
    replaces: bool | None,
    pin_model: bool,
) -> None:
    """Find the duplicates in files, and write each record's entity.

    A FILE is CSV, Excel, JSON or Parquet, plain or in gzip or zstd; or a folder of Parquet files;
    or - for standard input.
    """
    from msgspec.structs import replace

    from stream_er.engine.saved import without_saving
    from stream_er.records import Rules
    from stream_er.records.files import input_files
    from stream_er.settings import load_settings

    started, settings = time.monotonic(), load_settings(settings_file)
    for path in filter(Path.exists, files):
        for option, written in ("--out", out), ("--events", events_file), ("--report", report):
            if written and written.exists() and written.samefile(path):
                raise click.ClickException(f"{option} would overwrite the input file {path}")
            if written and path.resolve() in written.resolve().parents:
                raise click.ClickException(f"{option} lies in the input folder {path}")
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
            drop=settings.input.drop | names_in(drop),
            keep_id=keep_id or settings.input.keep_id,
        ),
        model=replace(settings.model, pinned=pin_model or settings.model.pinned),
    )
    inputs = input_files(files, settings.input, sources)
    with ExitStack() as stack:
        directory = state or Path(stack.enter_context(TemporaryDirectory()))
        settings = settings if state else without_saving(settings)
        store = stack.enter_context(open_store(directory, settings, events_file, create=True))
        if "" in drop:
            store.stop_dropping()
        rules = store.view.next_rules if settings.rules == Rules() else settings.rules
        added = store.add_files(*inputs, rules=replace(rules, **stated), replace=replaces)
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
        _write_result(store, out, form, inputs, added.keys)
        for line in quality_lines(store.view, shlex.quote(str(state)) if state else None):
            say(line)
        _write_report(store, report, out)


@click.command()
@on_existing_store
@_result_options
def export(store: "Deduplicator", out: Path, report: Path | None, form: str | None) -> None:
    """Write source, id and entity_id for every record in a store."""
    _write_result(store, out, form)
    _write_report(store, report, out)


def _write_report(store: "Deduplicator", report: Path | None, out: Path) -> None:
    if report is None:
        return
    from stream_er.queries.html_report import render_report
    from stream_er.records.export import writing

    if report.resolve() == out.resolve():
        raise click.ClickException("--out and --report name one file")
    with writing(report) as file:
        file.write(render_report(store.matched()).encode())
    say(f"Wrote the report to {report}.")


def _write_result(
    store: "Deduplicator",
    out: Path,
    form: str | None,
    files: Sequence["InputFile"] = (),
    keys: Sequence["RecordKey"] = (),
) -> None:
    from stream_er.queries import lookup, results
    from stream_er.records.export import write_table

    view = store.matched()
    records, entities = len(view), lookup.entity_count(view)
    written = f"{records:,} records in {entities:,} entities"
    match form:
        case "with_values":
            table = results.records_with_values(view, files, keys)
        case "pairs":
            table, written = results.matched_pairs(view), f"the matched pairs of {written}"
        case "golden":
            table = results.golden_records(view, store.settings.golden)
            written = f"{entities:,} golden records"
        case _:
            table = results.assignments(view)
    write_table(out, *table)
    say(
        f"Wrote {written} to {out}: "
        f"{records - entities:,} records are duplicates, by model {view.model.version}."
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
