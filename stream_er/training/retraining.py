"""Retraining: from a store to a proposed model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stream_er.models import Model, Provenance
from stream_er.records import Judgement
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.training.schedule import news
from stream_er.training.snapshot import Snapshot


@dataclass(frozen=True)
class Proposal:
    model: Model
    promoted: bool
    reason: str


def retrain(
    store: Store,
    settings: Settings,
    judgements: Sequence[Judgement] | None = None,
    current: Model | None = None,
) -> Proposal:
    """Train on a committed store. `judgements` and `current` stand in for the store's own."""
    from stream_er.training.adapting import adapt  # scikit-learn takes a second to load

    snapshot = Snapshot.of(store, judgements, current)
    current, header, records = snapshot.model, snapshot.header, snapshot.sample()
    keys = {record.key for record in records}
    usable = [j for j in snapshot.judgements if j.label and j.left in keys and j.right in keys]
    provenance = Provenance(
        sources=current.provenance.sources,
        record_count=header.record_count,
        next_serial=header.next_serial,
        columns=tuple(sorted({column for record in records for column in record.values})),
        rules=snapshot.rules,
        kinds=settings.model.kinds,
        label_count=len(usable),
        label_digest=snapshot.label_digest,
    )
    if provenance == current.provenance:
        return Proposal(current, False, "nothing has changed since it was trained")
    model = adapt(current, records, snapshot.rules, usable, settings)
    model = replace(model, number=snapshot.last_model_number + 1, provenance=provenance)
    return Proposal(model, True, news(snapshot, settings) or "the records changed")
