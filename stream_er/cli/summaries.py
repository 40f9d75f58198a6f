"""What the commands say of a result: its precision, its entities, and how they changed."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from stream_er.printing import shortened

if TYPE_CHECKING:
    from stream_er.engine import View
    from stream_er.queries.previews import EntityChanges
    from stream_er.records import Record

HOW_TO_DECIDE = "See `stream-er model preview`, and then `model approve` or `model reject`."
_ENTITIES, _RECORDS = 3, 3
_WIDTH, _VALUE_WIDTH = 105, 45  # of a record's line, and of a value in it


def _line_writer(view: "View") -> Callable[["Record"], str]:
    """A line may have room for few values, so the weightiest columns come first."""
    from stream_er.queries.columns import read_columns

    ranks = {reading.column: rank for rank, reading in enumerate(read_columns(view))}

    def line(record: "Record") -> str:
        columns = sorted(record.values, key=lambda column: ranks.get(column, len(ranks)))
        values = (shortened(record.values[column], _VALUE_WIDTH) for column in columns)
        return shortened(f"{record.key}  {' | '.join(values)}", _WIDTH)

    return line


def quality_lines(view: "View", state: str | None) -> Iterator[str]:
    """`state` is the store's directory as a shell would take it, if the store is kept."""
    from stream_er.queries import summaries

    if precision := summaries.expected_precision(view):
        yield precision
    if summaries.is_unsure(view):
        largest = summaries.largest_entities(view, _ENTITIES, _RECORDS)
        yield "The model is unsure of this table." + " Its largest entities:" * bool(largest)
        record_line = _line_writer(view)
        for entity in largest:
            yield f"  {entity.id}, with {entity.size:,} records:"
            yield from (f"    {record_line(record)}" for record in entity.records)
        first = "" if state else "run this again with --state DIR, and then "
        yield f"A few answers will teach it: {first}stream-er review ask --state {state or 'DIR'}"
    yield from candidate_lines(view)


def candidate_lines(view: "View") -> Iterator[str]:
    if candidate := view.candidate:
        why = candidate.provenance.objection
        yield f"Model {candidate.version} waits for approval{f', as {why}' if why else ''}."
        yield HOW_TO_DECIDE


def change_lines(view: "View", changes: "EntityChanges") -> Iterator[str]:
    yield (
        f"Entities: {changes.entities_before:,} before and {changes.entities_after:,} after. "
        f"{changes.merges.count:,} formed by merging, and {changes.splits.count:,} split."
    )
    record_line = _line_writer(view)
    for verb, regrouping in ("Merged", changes.merges), ("Split", changes.splits):
        for example in regrouping.examples[:_ENTITIES]:
            left, right = view.records([view.row_of(key) for key in example])
            yield f"  {verb:8}{record_line(left)}"
            yield f"  {'':8}{record_line(right)}"
