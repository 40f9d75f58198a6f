"""Teaching the model: `judge`, `review`, `train` and `quality`."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from stream_er.cli.asking import ask
from stream_er.cli.records import left_argument, right_argument
from stream_er.cli.stores import by_option, on_existing_store, out_option, say
from stream_er.cli.summaries import HOW_TO_DECIDE

if TYPE_CHECKING:
    from stream_er.library import Deduplicator


@click.command()
@left_argument
@right_argument
@click.argument("label", type=click.Choice(["match", "distinct", "undo"]))
@on_existing_store
@by_option
def judge(
    store: "Deduplicator",
    left: tuple[str, str],
    right: tuple[str, str],
    label: Literal["match", "distinct", "undo"],
    by: str,
) -> None:
    """Say that two records are a match or distinct, or undo that."""
    store.judge(left, right, None if label == "undo" else label, by=by)
    say(f"They are now in the entities {store.entity(left).id} and {store.entity(right).id}.")


@click.group()
def review() -> None:
    """Answer uncertain pairs in the terminal or in a spreadsheet."""


review.add_command(ask)


@review.command("export")
@on_existing_store
@click.option("--count", type=click.IntRange(min=1), default=100, show_default=True)
@out_option
def export_questions(store: "Deduplicator", count: int, out: Path) -> None:
    """Write the most useful unjudged pairs, with their values side by side."""
    from stream_er.queries.review_files import refuse_to_lose_labels, write_questions

    refuse_to_lose_labels(out, store.judgements())
    questions = store.questions(count)
    write_questions(out, questions, ("score", [question.score for question in questions]))
    say(f"Wrote {len(questions):,} pairs to {out}. Fill in `label` with match or distinct.")


@review.command("import")
@click.argument("file", type=Path)
@on_existing_store
@by_option
def import_answers(store: "Deduplicator", file: Path, by: str) -> None:
    """Read the answers back. Rows with an empty label are passed over."""
    from stream_er.engine.events import RefusalEvent
    from stream_er.queries.review_files import read_answers

    answers = read_answers(file, by, store.view.row_by_key)
    refusals = [event for event in store.judge_all(answers) if isinstance(event, RefusalEvent)]
    for refusal in refusals:
        say(f"Not applied: {refusal.reason}.")
    say(f"Applied {len(answers) - len(refusals):,} of {len(answers):,} judgements.")
    if refusals:
        raise click.exceptions.Exit(1)


@click.command()
@on_existing_store
def train(store: "Deduplicator") -> None:
    """Retrain, and rematch the store if the new model is promoted."""
    from stream_er.queries.summaries import expected_precision

    proposal = store.train()
    outcome = "Promoted" if proposal.promoted else "Kept"
    say(f"{outcome} model {store.view.model.version}: {proposal.reason}.")
    if proposal.is_candidate:
        say(HOW_TO_DECIDE)
    elif precision := expected_precision(store.view):
        say(precision)


@click.group()
def quality() -> None:
    """Measure precision and recall from a few labels."""


@quality.command()
@on_existing_store
@click.option("--count", type=click.IntRange(min=2), default=200, show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@out_option
def sample(store: "Deduplicator", count: int, seed: int, out: Path) -> None:
    """Write a stratified sample of pairs to label."""
    from stream_er.queries.audits import write_audit

    written = write_audit(store.matched(), count, out, seed)
    say(f"Wrote {written:,} pairs to {out}. Fill in `label`, then run `quality estimate`.")


@quality.command()
@click.argument("file", type=Path)
def estimate(file: Path) -> None:
    """Estimate quality from a labelled sample, with 95% intervals."""
    from stream_er.queries.audits import read_audit

    found = read_audit(file)
    for name, figure in ("precision", found.precision), ("recall", found.recall), ("F1", found.f1):
        click.echo(f"{name:10}{figure.value:.3f}  ({figure.low:.3f} to {figure.high:.3f})")
    say(
        f"From {found.label_count:,} labels, over the pairs that the store keeps. "
        "Duplicates that were never plausible candidates are outside the estimate."
    )
