"""Model versions and their sources: the `model` commands."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_er.cli.stores import on_existing_store, print_json, say
from stream_er.cli.summaries import change_lines

if TYPE_CHECKING:
    from stream_er.library import Deduplicator
    from stream_er.training.snapshot import Snapshot

_version_argument = click.argument("version", required=False)
_bundle_option = click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The bundle file."
)


@click.group()
def model() -> None:
    """List, inspect, approve, pin and roll back models."""


@model.command("list")
@on_existing_store
def list_models(store: "Deduplicator") -> None:
    """Show the models that the store keeps."""
    from stream_er.matching.kept import UnusableModel

    in_use = "pinned" if store.view.pinned else "in use"
    click.echo(f"{'version':14}{'':8}{'records':>10}{'labels':>8}  reason")
    marks = {store.view.candidate_version: "waiting", store.model().version: in_use}
    for kept in filter(None, [*store.models(), store.candidate()]):
        mark, lessons = marks.get(kept.version, ""), kept.provenance.lessons
        counts = f"{lessons.record_count:10,}{lessons.label_count:8,}"
        note = f" (unusable: {kept.problem})" if isinstance(kept, UnusableModel) else ""
        click.echo(f"{kept.version:14}{mark:8}{counts}  {kept.provenance.reason}{note}")


def _snapshot(store: "Deduplicator", version: str | None) -> "Snapshot":
    from stream_er.matching.kept import usable

    return store.view.snapshot(usable(store.model(version)))


@model.command()
@_version_argument
@on_existing_store
def report(store: "Deduplicator", version: str | None) -> None:
    """Show what a model learned from, its scores on the store, and its nearest sources."""
    from stream_er.training.reports import Survey

    click.echo(Survey.of(_snapshot(store, version), store.settings).report())


@model.command()
@on_existing_store
def sources(store: "Deduplicator") -> None:
    """Rank the sources by how like the store's pairs theirs are."""
    from stream_er.training.reports import Survey

    click.echo(Survey.of(_snapshot(store, None), store.settings).source_table())


@model.command()
@on_existing_store
@click.option("--json", "as_json", is_flag=True, help="Write JSON, for programs.")
def preview(store: "Deduplicator", as_json: bool) -> None:
    """Show which entities the model that waits for approval would merge or split."""
    from stream_er.queries.previews import candidate_of

    changes, candidate = store.preview(), candidate_of(store.view)
    if as_json:
        return print_json(changes)
    click.echo(f"Model {candidate.version}: {candidate.provenance.reason}.")
    for name, told in ("It", candidate.provenance), ("The one in use", store.model().provenance):
        if told.assessment:
            click.echo(f"{name} expects a precision of {told.assessment.precision:.2f}.")
    click.echo("\n".join(["If it is approved:", *change_lines(store.view, changes)]))


@model.command()
@on_existing_store
def approve(store: "Deduplicator") -> None:
    """Rematch the store with the model that waits for approval."""
    store.approve()
    say(f"Approved model {store.model().version}.")


@model.command()
@on_existing_store
def reject(store: "Deduplicator") -> None:
    """Drop the model that waits for approval."""
    store.reject()
    say(f"Kept model {store.model().version}.")


@model.command()
@_version_argument
@on_existing_store
def pin(store: "Deduplicator", version: str | None) -> None:
    """Use one model, by default the present one, and stop adapting unasked."""
    store.pin(version)
    say(f"Pinned model {store.model().version}.")


@model.command()
@on_existing_store
def unpin(store: "Deduplicator") -> None:
    """Let the model adapt again."""
    store.unpin()
    say("The model may adapt again.")


@model.command()
@on_existing_store
def rollback(store: "Deduplicator") -> None:
    """Go back to the model before the present one, and pin it."""
    versions = store.view.versions
    place = versions.index(store.model().version)
    if place == 0:
        raise click.ClickException("the store keeps no earlier model")
    store.pin(versions[place - 1])
    say(f"Rolled back to model {store.model().version}, and pinned it.")


@model.command("export")
@_version_argument
@on_existing_store
@_bundle_option
def export_model(store: "Deduplicator", version: str | None, out: Path) -> None:
    """Write a model's bundle, with which another store can start."""
    chosen = store.model(version)
    if not chosen.to_bytes():
        raise click.ClickException(f"the store has lost model {chosen.version}")
    out.write_bytes(chosen.to_bytes())
    say(f"Wrote model {chosen.version} to {out}.")


@model.command()
@click.option("--without", metavar="A,B", default="", help="Sources to leave out.")
@_bundle_option
def starter(without: str, out: Path) -> None:
    """Fit a starter from the package's library of sources."""
    from stream_er.training.starter import fit_starter

    fitted = fit_starter(filter(None, map(str.strip, without.split(","))))
    out.write_bytes(fitted.to_bytes())
    say(f"Wrote a starter from {len(fitted.provenance.sources)} sources to {out}.")
