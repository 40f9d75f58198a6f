"""Retraining: from a store to a proposed model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs
from threadpoolctl import threadpool_limits

from stream_er.errors import ModelError
from stream_er.matching import Model
from stream_er.matching.checking import check_arrays
from stream_er.matching.provenance import Lessons, as_plain
from stream_er.records import Judgement
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.training.adapting import adapt
from stream_er.training.promotion import describe_check, objection
from stream_er.training.requirements import check_requirements
from stream_er.training.schedule import news
from stream_er.training.snapshot import Snapshot


@dataclass(frozen=True)
class Proposal:
    model: Model
    promoted: bool
    reason: str
    is_candidate: bool = False  # not promoted, but kept for a person to approve


def retrain(
    store: Store,
    settings: Settings,
    judgements: Sequence[Judgement] | None = None,
    current: Model | None = None,
) -> Proposal:
    """Train on a committed store. `judgements` and `current` stand in for the store's own."""
    check_requirements(settings)
    snapshot = Snapshot.of(store, judgements, current, settings)
    current, header, records = snapshot.model, snapshot.header, snapshot.sample()
    keys = {record.key for record in records}
    usable = [j for j in snapshot.judgements if j.label and j.left in keys and j.right in keys]
    lessons = Lessons(
        record_count=header.record_count,
        next_serial=header.next_serial,
        columns=tuple(sorted({column for record in records for column in record.values})),
        rules=snapshot.rules,
        kinds=settings.model.kinds,
        training=as_plain(settings.training),
        label_count=len(usable),
        label_digest=snapshot.label_digest,
        last_judgement=header.last_judgement,
    )
    if lessons == current.provenance.lessons:
        return Proposal(current, False, "nothing has changed since it was trained")
    with threadpool_limits(1):  # more threads are slower on fits this small, and less repeatable
        model = adapt(current, records, usable, lessons, snapshot.unseen(usable))
    try:
        check_arrays(model)
    except ModelError as error:  # the engine would refuse it
        return Proposal(current, False, f"training failed, as {error}")
    is_judged = lessons.last_judgement != current.provenance.lessons.last_judgement
    reason = news(snapshot, settings) or f"the {'labels' if is_judged else 'records'} changed"
    if check := model.provenance.check:
        reason += f"; {describe_check(check)}"
    held = objection(model.provenance, settings.model)
    if snapshot.awaits_successor:  # the alternative is the starter, which nobody approved either
        held = ""
    provenance = structs.replace(model.provenance, reason=reason, objection=held)
    model = replace(model, number=snapshot.last_model_number + 1, provenance=provenance)
    if held:
        reason += f"; model {model.version} waits for approval, as {held}"
    return Proposal(model, not held, reason, is_candidate=bool(held))
