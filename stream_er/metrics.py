"""Prometheus metrics, in the client's default registry. docs/guides/operations.md is the reference.

Counters count records and events, never frames or batches, and only once they are committed.
No label holds anything that came from a record.
"""

from collections import Counter as Tally
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from prometheus_client import Counter, Gauge, Histogram

from stream_er.engine import View
from stream_er.engine.events import EntityEvent, Event, MatchEvent, ModelEvent, ReviewEvent
from stream_er.engine.log import Delete, Entry, Join, Judge, Load, Put, Split, Undo
from stream_er.matching.pipelining import cpu_seconds

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)

RECORDS = Counter("stream_er_records", "Records put or deleted.", ["operation"])
LABELS = Counter("stream_er_labels", "Judgements, splits, joins and undos received.")
DUPLICATES = Counter("stream_er_duplicates", "Records that joined an entity on arrival.")
MATCHES = Counter("stream_er_matches", "Confident pairs.", ["change"])
REVIEWS = Counter("stream_er_reviews", "Pairs for review.", ["change"])
MOVES = Counter("stream_er_entity_moves", "Records that changed entity.", ["change"])
MODEL_SWITCHES = Counter("stream_er_model_switches", "Rematches that have ended.")
DEAD_LETTERS = Counter("stream_er_dead_letters", "Input messages that could not be used.")
SKIPPED = Counter("stream_er_skipped_messages", "Heartbeats and others that are about no record.")
STAGE_CPU = Counter("stream_er_stage_cpu_seconds", "CPU time spent in a stage.", ["stage"])

STORED = Gauge("stream_er_stored_records", "Records in the store.")
WAITING = Gauge("stream_er_rematch_waiting_records", "Records that a rematch has yet to reach.")
MODEL = Gauge("stream_er_model_info", "The model that makes the decisions.", ["version"])
LAG = Gauge("stream_er_lag_records", "Input offsets not yet committed.", ["topic", "partition"])
INPUT_PAUSED = Gauge("stream_er_input_paused", "1 while an input waits for the Schema Registry.")
RESOLVER = Gauge("stream_er_is_resolver", "1 in the worker that runs the resolver.")
SHARD_RECORDS = Gauge("stream_er_shard_records", "Records in this worker's shards.", ["shard"])

ALERT_LATENCY = Histogram(
    "stream_er_alert_latency_seconds",
    "From the timestamp of a record that matched until its match was committed.",
    buckets=_SECONDS,
)

# A series that is born at 1 shows no increase, so each starts at 0.
for _metric, _values in (
    (RECORDS, ("put", "delete")),
    (MATCHES, ("found", "retracted")),
    (REVIEWS, ("asked", "retracted")),
    (MOVES, ("created", "changed", "merged", "split", "deleted")),
):
    for _value in _values:
        _metric.labels(_value)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Count this thread's CPU time towards a stage. Nothing inside may await."""
    started = cpu_seconds()
    yield
    STAGE_CPU.labels(name).inc(cpu_seconds() - started)


def count_batch(entries: Iterable[Entry], events: Iterable[Event]) -> None:
    """Count what a committed batch held, and what came of it."""
    kinds = Tally(map(type, entries))
    RECORDS.labels("put").inc(kinds[Put] + kinds[Load])
    RECORDS.labels("delete").inc(kinds[Delete])
    LABELS.inc(sum(kinds[kind] for kind in (Judge, Split, Join, Undo)))
    # Summed first, since each increment takes a lock.
    labelled: Tally[tuple[Counter, str]] = Tally()
    duplicates = 0
    for event in events:
        if isinstance(event, EntityEvent):
            labelled[MOVES, event.change] += len(event.records)
            if event.change == "changed" and event.previous_id is None:
                duplicates += len(event.records)
        elif isinstance(event, MatchEvent):
            labelled[MATCHES, "retracted" if event.retracted else "found"] += 1
        elif isinstance(event, ReviewEvent):
            labelled[REVIEWS, "retracted" if event.retracted else "asked"] += 1
        elif isinstance(event, ModelEvent):
            MODEL_SWITCHES.inc()
    DUPLICATES.inc(duplicates)
    for (metric, label), count in labelled.items():
        metric.labels(label).inc(count)


def describe_engine(view: View) -> None:
    """Set the gauges of the store. Call it on the thread that drives the engine."""
    STORED.set(len(view))
    WAITING.set(view.waiting if view.rematching else 0)
    MODEL.clear()
    MODEL.labels(view.model.version).set(1)


def forget_engine() -> None:
    """Another worker describes the store from now on."""
    STORED.set(0)
    WAITING.set(0)
    MODEL.clear()
    LAG.clear()
