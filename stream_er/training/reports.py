"""How a model sees a store: its scores, what it expects of itself, and its nearest sources."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from stream_er.entities.graph import SCORE_SCALE
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.classifier import as_matrix
from stream_er.matching.comparison.vector import SHARED_COUNT
from stream_er.settings import Settings
from stream_er.training.snapshot import Snapshot
from stream_er.training.study import Study
from stream_er.training.transferring import sources_of
from stream_er.transfer import Relatedness, Source, rank_sources

_PROBES = 4000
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
        study = Study(snapshot.sample(), model.encoder, model.bands, snapshot.rules, _PROBES)
        resolver = study.resolve(model.classifier.log_odds(study.vectors), model.rival_weights)
        chances = expit(resolver.all_pairs()["score"] / SCORE_SCALE)
        if len(study.vectors) < 20 or model.encoder.is_cold:
            return cls(model, chances, [])
        target = as_matrix(study.vectors)[:, :SHARED_COUNT]
        with threadpool_limits(1):
            sources = rank_sources(sources_of(model, settings.training.sources), target)
        return cls(model, chances, sources)

    def report(self) -> str:
        return "\n\n".join((self._history(), self._curves(), self.source_table()))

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
        sources = (*provenance.sources, *lessons.training_settings.sources)
        return (
            f"Model {self.model.version}: {provenance.reason}.\n"
            f"Learned from {lessons.record_count:,} records and {lessons.label_count:,} labels, "
            f"by {lessons.training_settings.method}, in the scenario ({provenance.scenario}).\n"
            f"{self._methods()}\n"
            f"Sources: {', '.join(sources)}.\n"
            f"Columns: {kinds or 'known by their names alone'}."
        )

    def _methods(self) -> str:
        bands, ensemble = self.model.bands, self.model.classifier.ensemble
        blocking = self.model.provenance.lessons.training_settings.blocking
        classifier = f"an ensemble of {len(ensemble.weights)} SVMs" if ensemble else "trees"
        encoder = "siamese" if self.model.encoder.siamese else "fasttext"
        return (
            f"Classifier: {classifier}. Blocking: {blocking.family} of the {blocking.vector}, in "
            f"{bands.count} bands of {bands.rows}. Encoder: {encoder}."
        )

    def _curves(self) -> str:
        lines = [
            "What the model expects if its own scores are right. They are usually too sure:",
            "`stream-er quality` measures precision and recall with labels.",
            f"{'from score':>10}{'precision':>10}{'recall':>8}{'pairs':>8}  up to the next score",
        ]
        counts, bounds = np.histogram(self.chances, bins=10, range=(0, 1))
        for count, bound in zip(counts, bounds, strict=False):
            above = self.chances[self.chances >= bound]
            precision = above.sum() / max(len(above), 1)
            recall = above.sum() / max(self.chances.sum(), 1e-9)
            bar = "#" * round(_BAR_WIDTH * np.sqrt(count / max(counts.max(), 1)))
            lines.append(f"{bound:10.1f}{precision:10.3f}{recall:8.3f}{count:8,}  {bar}")
        return "\n".join(lines)
