"""A table's candidate pairs as training sees them, for the benchmarks that work on pairs."""

from collections.abc import Sequence

from stream_er.encoding import Encoder
from stream_er.matching import Model
from stream_er.matching.classifier import Classifier
from stream_er.records import Record, Rules
from stream_er.training.dataset import PROBES, Dataset
from stream_er.training.profiling import survey


def profiled(
    shuffled: Sequence[Record], rules: Rules, starter: Model, probes: int = PROBES
) -> tuple[Encoder, Dataset, Classifier]:
    """The classifier is the starter's networks, with this table's profile."""
    encoder, encoded = Encoder.adapt_and_encode(shuffled, {})
    found = survey(
        shuffled, encoder, encoded, starter.bands, rules, len(shuffled), starter.preliminary
    )
    dataset = Dataset(shuffled, found.candidates, rules, probes)
    return found.encoder, dataset, Classifier.of(starter.transfer, found.profile)
