"""One call from a pandas, Polars or Arrow frame to the same frame with its entities."""

from collections.abc import Iterator, Sequence
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import pyarrow as pa
from msgspec.structs import replace

from stream_er.engine.reporting import entity_id
from stream_er.engine.saved import without_saving
from stream_er.errors import InputError
from stream_er.library import Deduplicator
from stream_er.matching.rules import rules_problem, unknown_column
from stream_er.queries.results import confidences
from stream_er.records import Record, Rules, to_record
from stream_er.records.frames import frame_rows
from stream_er.records.parsing import NO_COLUMN, find_column
from stream_er.records.tables import DEFAULT_SOURCE
from stream_er.settings import Settings, load_settings

Frame = TypeVar("Frame")
OtherFrame = TypeVar("OtherFrame")


def dedupe(frame: Frame, *, rules: Rules | None = None, settings: Settings | None = None) -> Frame:
    """A copy of the frame with two more columns, `entity_id` and `confidence`.

    Rows that describe one thing share an `entity_id`. Nothing is kept afterwards, so the ids mean
    nothing to another call: for ids that last, use a `Deduplicator`.
    """
    settings = settings or load_settings()
    records = _records(frame, DEFAULT_SOURCE, settings.input.source_column, settings)
    [marked] = _marked([frame], [list(records)], rules or settings.rules, settings)
    return marked


def link(
    left: Frame, right: OtherFrame, *, rules: Rules | None = None, settings: Settings | None = None
) -> tuple[Frame, OtherFrame]:
    """As `dedupe` for two frames, whose rows are compared only with the other's.

    Join the results on `entity_id`. In `rules`, the sources are called "left" and "right".
    """
    settings = settings or load_settings()
    sides = {"left": left, "right": right}
    records = [list(_records(frame, side, NO_COLUMN, settings)) for side, frame in sides.items()]
    rules = replace(rules or settings.rules, link_only=True)
    left, right = _marked([left, right], records, rules, settings)
    return left, right


def _records(frame: Any, source: str, source_column: str, settings: Settings) -> Iterator[Record]:
    """A record's id is its row's number, since the frame's own ids may be blank or repeated."""
    for number, row in enumerate(frame_rows(frame), 1):
        if number == 1:
            if taken := sorted({"entity_id", "confidence"}.intersection(row)):
                raise InputError(f"the frame has a column {taken[0]!r} already: rename or drop it")
            id_column = find_column(row, settings.input.id_column) or NO_COLUMN
        if not settings.input.keep_id:
            row.pop(id_column, None)
        try:
            yield to_record(
                row,
                default_source=source,
                default_id=str(number),
                id_column=NO_COLUMN,
                source_column=source_column,
            )
        except InputError as error:
            raise InputError(f"row {number}: {error}") from None


def _marked(
    frames: Sequence[Any], records: Sequence[list[Record]], rules: Rules, settings: Settings
) -> list[Any]:
    # A frame's header also names its blank columns, which no record shows.
    columns = {str(c) for frame in frames for c in next(iter(frame_rows(frame)), ())}
    columns.update(*{tuple(record.values) for own in records for record in own})
    if problem := rules_problem(rules) or unknown_column(rules, columns):
        raise InputError(problem)
    settings = replace(settings, rules=Rules(), input=replace(settings.input, keep_id=False))
    with (
        TemporaryDirectory() as directory,
        Deduplicator(directory, without_saving(settings)) as store,
    ):
        store.add([], rules=rules)
        store.add([record for own in records for record in own])
        view = store.matched()
        confidence, marked = confidences(view), []
        for frame, own in zip(frames, records, strict=True):
            rows = [view.row_of(record.key) for record in own]
            entities = pa.array(map(entity_id, view.entities[rows].tolist()), pa.string())
            marked.append(_with_columns(frame, entities, pa.array(confidence[rows])))
        return marked


def _with_columns(frame: Any, entities: pa.Array, confidence: pa.Array) -> Any:
    if hasattr(frame, "iloc"):  # arrays, since a Series would be aligned by the index
        return frame.assign(entity_id=entities.to_pandas().array, confidence=confidence.to_numpy())
    if hasattr(frame, "with_columns"):
        import polars

        return frame.with_columns(
            entity_id=polars.Series(entities), confidence=polars.Series(confidence)
        )
    return frame.append_column("entity_id", entities).append_column("confidence", confidence)
