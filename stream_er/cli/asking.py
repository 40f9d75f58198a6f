"""Answering questions in a terminal: `review ask`."""

import re
import sys
from collections import defaultdict
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

import click

from stream_er.cli.stores import by_option, on_existing_store
from stream_er.cli.summaries import candidate_lines, change_lines
from stream_er.errors import ContradictionError
from stream_er.printing import printable, shortened

if TYPE_CHECKING:
    from rich.text import Text

    from stream_er.kernels import Array
    from stream_er.library import Deduplicator
    from stream_er.queries.reviews import Question

_PROMPT = "The same? [y]es  [n]o  [s] unsure  [u]ndo  [q]uit: "
_REPLIES = {
    **dict.fromkeys(("y", "yes", "match"), "yes"),
    **dict.fromkeys(("n", "no", "distinct"), "no"),
    **dict.fromkeys(("s", "?", "unsure", "skip"), "unsure"),
    **dict.fromkeys(("u", "undo"), "undo"),
    **dict.fromkeys(("q", "quit"), "quit"),
}
_SHOWN = 300  # characters of a value
_TYPO = 0.7  # the share of letters in common from which they are marked, and not whole words
_LOOK_EVERY = 5  # answers, between two looks at whether they still help


@click.command()
@on_existing_store
@click.option("--count", type=click.IntRange(min=1), help="Stop after this many answers.")
@by_option
def ask(store: "Deduplicator", count: int | None, by: str) -> None:
    """Answer the most useful pairs one at a time, and then retrain and rematch.

    The keys are y, n, s for unsure, u for undo and q for quit. If the input is no terminal, each
    line is one reply. Every answer is stored at once.
    """
    before, session = store.scoring().entities.copy(), _Session(store, by)
    try:
        session.run(count)
    except (KeyboardInterrupt, EOFError):
        click.echo()
    click.echo(f"\nStored {session.answer_count:,} answer{'s' * (session.answer_count != 1)}.")
    if session.answer_count:
        _apply_answers(store, before)


class _Session:
    def __init__(self, store: "Deduplicator", by: str) -> None:
        self._store, self._by = store, by
        self._replied: list[tuple[Question, bool]] = []  # and whether the reply is a judgement

    @property
    def answer_count(self) -> int:
        return sum(is_judged for _, is_judged in self._replied)

    def run(self, count: int | None) -> None:
        question = None
        while self.answer_count != count:
            question = question or self._next_question()
            if question is None:
                return click.echo("\nNo pair is left in doubt.")
            _show(self._store, question, len(self._replied) + 1)
            reply = _read_reply()
            while reply == "undo" and not self._replied:
                click.echo("There is nothing to undo.")
                reply = _read_reply()
            if reply == "quit":
                return
            if reply == "undo":
                question = self._undo()
            else:
                self._record(question, reply)
                question = None

    def _next_question(self) -> "Question | None":
        skipped = [(q.left.key, q.right.key) for q, is_judged in self._replied if not is_judged]
        return next(iter(self._store.questions(1, skipped)), None)

    def _record(self, question: "Question", reply: str) -> None:
        store, is_judged = self._store, reply != "unsure"
        if is_judged:
            try:
                keys = question.left.key, question.right.key
                store.judge(*keys, "match" if reply == "yes" else "distinct", by=self._by)
            except ContradictionError as error:
                click.echo(f"Not stored: {printable(str(error))}.")
                is_judged = False
        self._replied.append((question, is_judged))
        if is_judged and self.answer_count % _LOOK_EVERY == 0 and store.has_learned_enough():
            click.secho(
                "More answers have stopped helping: the last ten changed almost nothing, and none "
                "was a surprise. Press q to finish.",
                bold=True,
            )

    def _undo(self) -> "Question":
        question, is_judged = self._replied.pop()
        if is_judged:
            self._store.judge(question.left.key, question.right.key, None, by=self._by)
        return question


def _read_reply() -> str:
    while True:
        click.echo(_PROMPT, nl=False)
        if sys.stdin.isatty():
            while (typed := click.getchar().lower()) not in _REPLIES:
                pass
        else:
            typed = (sys.stdin.readline() or "quit").strip().lower()
        click.echo(_REPLIES.get(typed, "that is none of these"))
        if typed in _REPLIES:
            return _REPLIES[typed]


def _apply_answers(store: "Deduplicator", before: "Array") -> None:
    from stream_er.queries.columns import in_words
    from stream_er.queries.previews import entity_changes
    from stream_er.queries.summaries import expected_precision
    from stream_er.web.remote import RemoteStore

    if isinstance(store, RemoteStore):
        return click.echo("The service learns from them by itself.")
    proposal, view = store.train(), store.view
    if proposal.promoted:
        click.echo(f"Retrained, and rematched with model {view.model.version}.")
    elif proposal.is_candidate:
        click.echo("\n".join(candidate_lines(view)))
    else:
        click.echo(f"Kept model {view.model.version}: {proposal.reason}.")
    click.echo("\n".join(change_lines(view, entity_changes(view, before))))
    if proposal.promoted and (lesson := in_words(store.columns())):
        click.echo(f"What it learned: {printable(lesson)}.")
    if precision := expected_precision(view):
        click.echo(precision)
    click.echo("`stream-er export` writes the new result.")


def _show(store: "Deduplicator", question: "Question", number: int) -> None:
    """Columns that are compared with each other share a line. No score is shown to sway anyone."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console, records = Console(), (question.left, question.right)
    lines: dict[tuple[bool, str], list[dict[str, str]]] = defaultdict(lambda: [{}, {}])
    for side, record in enumerate(records):
        for column, value in record.values.items():
            is_shared = column in records[1 - side].values
            field = store.view.schema.field(record.key.source, column).name
            lines[is_shared, column if is_shared else field][side][column] = value
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for title in (f"Pair {number}", *(str(record.key) for record in records)):
        table.add_column(Text(printable(title)), overflow="fold")
    for left, right in lines.values():
        ours, theirs = (shortened(", ".join(cells.values()), _SHOWN) for cells in (left, right))
        marked = _marked(ours, theirs, has_colour=console.color_system is not None)
        table.add_row(Text(printable(" / ".join(left | right)), "dim"), *marked)
    console.print()
    console.print(table)
    if question.reason:
        console.print(Text(printable(f"Two rules clash: {question.reason}.")))


def _marked(left: str, right: str, *, has_colour: bool) -> list["Text"]:
    """Differences are in reverse colours, or else in brackets."""
    from rich.text import Text

    texts = [Text(), Text()]
    runs = _runs(*(re.findall(r"\w+|\W", text) for text in (left, right)))
    for run in runs if left and right else [(True, left, right)]:
        is_same, ours, theirs = run
        is_typo = not is_same and SequenceMatcher(None, ours, theirs).ratio() >= _TYPO
        for is_plain, a, b in _runs(list(ours), list(theirs)) if is_typo else [run]:
            for text, side in zip(texts, (a, b), strict=True):
                if is_plain or not side.strip():
                    text.append(side)
                else:
                    text.append(side if has_colour else f"[{side}]", "reverse yellow")
    return texts


def _runs(left: list[str], right: list[str]) -> list[tuple[bool, str, str]]:
    """The pieces joined into stretches that are the same, letter case aside, or that differ."""
    ours, theirs = ([piece.casefold() for piece in side] for side in (left, right))
    steps = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    return [(tag == "equal", "".join(left[a:b]), "".join(right[c:d])) for tag, a, b, c, d in steps]
