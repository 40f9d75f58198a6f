"""How a model sees a store: its scores, what it expects of itself, and its nearest sources."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.comparison.features import as_matrix
from stream_er.settings import Settings
from stream_er.training.dataset import Dataset
from stream_er.training.logistic import probability
from stream_er.training.snapshot import Snapshot
from stream_er.training.sources import Library, LibrarySource
from stream_er.training.starter import GENERATED, sources_of
from stream_er.transfer import Relatedness, Source, rank_sources

_PROBES = 4000
_MIN_PAIRS = 20
_PLAUSIBLE = -4  # log-odds
_GENERATED_SAMPLES = 30  # as each has few pairs
_BAR_WIDTH = 40


@dataclass(frozen=True)
class Survey:
    """A model applied to a sample of the store as it is now."""

    model: Model
    chances: Array  # of each plausible pair
    sources: Sequence[tuple[Source, Relatedness]]  # nearest first

    @classmethod
    def of(cls, snapshot: Snapshot, settings: Settings) -> "Survey":
        model = snapshot.model
        dataset = Dataset.of(snapshot.sample(), model.encoder, model.bands, snapshot.rules, _PROBES)
        scores = dataset.scores(model.classifier.log_odds(dataset.compared), model.rival_weights)
        chances = probability(scores[scores > _PLAUSIBLE])
        if len(dataset) < _MIN_PAIRS or model.encoder.is_cold:
            return cls(model, chances, [])
        with threadpool_limits(1):
            library = sources_of(model, Library.packaged(), settings.training.sources)
            sources = [as_source(name, source) for name, source in library.items()]
            return cls(model, chances, rank_sources(sources, as_matrix(dataset.compared.records)))

    def report(self) -> str:
        return "\n\n".join(
            (self._history(), self._expectation(), self._histogram(), self.source_table())
        )

    def source_table(self) -> str:
        if not self.sources:
            return "Sources are ranked once a model has adapted to the store's pairs."
        lines = [f"{'source':28}{'distance':>9}{'MCC':>7}  related (MCC of 0.2 or less)"]
        for source, found in self.sources:
            verdict = "yes" if found.is_related else "no"
            lines.append(f"{source.name:28}{found.distance:9.2f}{found.mcc:7.2f}  {verdict}")
        return "\n".join(lines)

    def _history(self) -> str:
        provenance, lessons = self.model.provenance, self.model.provenance.lessons
        fields = self.model.encoder.schema.columns.items()
        kinds = ", ".join(f"{column!r} {field.kind.name.lower()}" for column, field in fields)
        answers = f"Learned from the labels by: {provenance.algorithm}.\n" * bool(
            provenance.algorithm
        )
        sources = (*provenance.sources, *lessons.training_settings.sources)
        return (
            f"Model {self.model.version}: {provenance.reason}.\n"
            f"Learned from {lessons.record_count:,} records and {lessons.label_count:,} labels, "
            f"by {lessons.training_settings.method}, in the scenario ({provenance.scenario}).\n"
            f"{answers}{self._methods()}\n"
            f"Sources: {', '.join(sources)}.\n"
            f"Columns: {kinds or 'known by their names alone'}."
        )

    def _methods(self) -> str:
        bands, ensemble = self.model.bands, self.model.classifier.ensemble
        blocking = self.model.provenance.lessons.training_settings.blocking
        classifier = f"an ensemble of {len(ensemble.weights)} SVMs" if ensemble else "networks"
        encoder = "siamese" if self.model.encoder.siamese else "fasttext"
        return (
            f"Classifier: {classifier}. Blocking: {blocking.family} of the {blocking.vector}, in "
            f"{bands.count} bands of {bands.rows}. Encoder: {encoder}."
        )

    def _expectation(self) -> str:
        found = self.model.provenance.assessment
        if found is None:
            return "Expected precision: unknown until a model has adapted to the store."
        if found.links == 0:
            return "Expected precision: it linked no pair of the records that it adapted to."
        text = f"Expected precision: {found.precision:.3f}"
        if found.precision_interval:
            text += " (90% interval {:.3f} to {:.3f})".format(*found.precision_interval)
        text += f", from {found.links:,} pairs in entities when it was trained."
        return text + " The model is unsure of this table." * found.is_unsure

    def _histogram(self) -> str:
        lines = [
            "Its scores on a sample of the store. `stream-er quality` measures precision and",
            "recall with labels.",
            f"{'from score':>10}{'pairs':>8}  up to the next score",
        ]
        counts, bounds = np.histogram(self.chances, bins=10, range=(0, 1))
        for count, bound in zip(counts, bounds, strict=False):
            bar = "#" * round(_BAR_WIDTH * np.sqrt(count / max(counts.max(), 1)))
            lines.append(f"{bound:10.1f}{count:8,}  {bar}")
        return "\n".join(lines)


def as_source(name: str, source: LibrarySource) -> Source:
    """The records' features, which every table has: of the set as it is, or of a few generated."""
    measured = [sample for sample in source.samples if not sample.profile.is_unmeasured]
    samples = measured[:_GENERATED_SAMPLES] if name.startswith(GENERATED) else source.samples[:1]
    tasks = [sample.as_task() for sample in samples]
    return Source(
        name,
        np.vstack([as_matrix(task.compared.records) for task in tasks]),
        np.concatenate([task.labels for task in tasks]),
        np.concatenate([task.weights for task in tasks]),
    )
