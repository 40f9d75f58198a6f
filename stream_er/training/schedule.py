"""When retraining is due. This is asked after every addition, so it imports no learner."""

from collections.abc import Sequence

from stream_er.models import Model
from stream_er.records import Judgement
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.training.snapshot import Snapshot

MIN_RECORDS = 200  # below this, word statistics mislead more than they help
_GROWTH = 1.3
_MIN_STRANGERS = 20


def is_due(
    store: Store,
    settings: Settings,
    judgements: Sequence[Judgement] | None = None,
    current: Model | None = None,
) -> bool:
    snapshot = Snapshot.of(store, judgements, current)
    return not (settings.model.pinned or snapshot.header.pinned) and bool(news(snapshot, settings))


def news(snapshot: Snapshot, settings: Settings) -> str | None:
    """What there is to learn from that the model has not seen, if that is enough."""
    seen, count = snapshot.model.provenance, snapshot.header.record_count
    if snapshot.label_digest != seen.label_digest:
        return "the labels changed"
    if settings.model.kinds != seen.kinds:
        return "the settings changed"
    if count < MIN_RECORDS:
        return None
    if count >= seen.record_count * _GROWTH:
        return f"the store grew from {seen.record_count:,} to {count:,} records"
    if snapshot.rules != seen.rules:
        return "the rules changed"
    if snapshot.header.next_serial - seen.next_serial < _MIN_STRANGERS:
        return None
    if snapshot.header.next_serial - seen.next_serial >= seen.record_count:
        return "most records were replaced"
    columns = set(seen.columns)
    strangers = sum(not columns.issuperset(r.values) for r in snapshot.recent_records())
    return "new columns appeared" if strangers >= _MIN_STRANGERS else None
