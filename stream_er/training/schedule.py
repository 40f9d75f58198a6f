"""When retraining is due."""

from collections.abc import Sequence

from stream_er.encoding import Encoder
from stream_er.encoding.encoder import MIN_RECORDS
from stream_er.encoding.words import split_words
from stream_er.matching import Model
from stream_er.records import Judgement, Record
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.training.snapshot import RECENT, Snapshot

_GROWTH = 1.3
_MIN_STRANGERS = 20  # recent records with a column that the model has not seen
_DRIFT = 0.6  # of the share of known words that the model's own records had
_ROUND, _PAUSE_SECONDS = 10, 8


def is_round_over(answers: int, quiet_seconds: float) -> bool:
    """Whether a service should learn from the latest answers now, and not wait for more."""
    return answers >= _ROUND or (answers > 0 and quiet_seconds >= _PAUSE_SECONDS)


def is_due(
    store: Store,
    settings: Settings,
    judgements: Sequence[Judgement] | None = None,
    current: Model | None = None,
    *,
    for_labels: bool = True,
) -> bool:
    """With `for_labels` off, only the records and the settings can make it due."""
    snapshot = Snapshot.of(store, judgements, current, settings)
    if snapshot.awaits_successor:  # even if pinned: the pin passes to the successor
        return True
    if settings.model.pinned or snapshot.header.pinned:
        return False
    return bool(news(snapshot, settings) if for_labels else _record_news(snapshot, settings))


def news(snapshot: Snapshot, settings: Settings) -> str | None:
    """What there is to learn from that the model has not seen, if that is enough."""
    if snapshot.awaits_successor:
        return f"this release cannot use model {snapshot.header.active.model}"
    if snapshot.label_digest != snapshot.model.provenance.lessons.label_digest:
        return "the labels changed"
    return _record_news(snapshot, settings)


def _record_news(snapshot: Snapshot, settings: Settings) -> str | None:
    model, count = snapshot.model, snapshot.header.record_count
    seen = model.provenance.lessons
    if count < MIN_RECORDS:
        is_stale = model.encoder.is_cold and model.number and settings.model.kinds != seen.kinds
        return "the settings changed" if is_stale else None
    if count >= seen.record_count * _GROWTH or seen.record_count < MIN_RECORDS:
        return f"the store grew from {seen.record_count:,} to {count:,} records"
    if (settings.model.kinds, settings.training) != (seen.kinds, seen.training_settings):
        return "the settings changed"
    if snapshot.rules != seen.rules:
        return "the rules changed"
    arrivals = snapshot.header.next_serial - seen.next_serial
    if arrivals >= seen.record_count:
        return "most records were replaced"
    if arrivals < _MIN_STRANGERS:
        return None
    recent, columns = snapshot.recent_records(), set(seen.columns)
    if sum(not columns.issuperset(record.values) for record in recent) >= _MIN_STRANGERS:
        return "new columns appeared"
    # Enough must have come for the next model to differ, or it would drift again at once.
    enough = arrivals >= max(RECENT, seen.record_count // 20)
    if enough and familiarity(model.encoder, recent) < model.provenance.familiarity * _DRIFT:
        return "recent records have many unknown words"
    return None


def familiarity(encoder: Encoder, records: Sequence[Record]) -> float:
    """The share of the records' words that the encoder has counts for."""
    encoded = split_words(records, encoder.schema)
    encoder.statistics.weigh(encoded)
    return float((encoded.words["rarity"] < 1).sum()) / max(len(encoded.words), 1)
