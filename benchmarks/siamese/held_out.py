"""How well each embedding's cosine finds matches among entities that it has never seen."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score

from benchmarks.accuracy import held_out
from benchmarks.profiled import profiled
from benchmarks.siamese.article import Figures, effective_dimensions
from stream_er.encoding import Encoded
from stream_er.encoding.embedder import Embedder
from stream_er.entities.resolver import NO_ROWS
from stream_er.evaluation.labelled import LabelledSet
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.classifier import FIELDS
from stream_er.training.dataset import PROBES, Dataset
from stream_er.training.siamese import Examples, Recipe, train, train_on_study
from stream_er.training.starter import fit_starter

_NEIGHBOURS = 10
_MAX_QUERIES = 1000


def starter_without(labelled: LabelledSet, sets: list[LabelledSet]) -> Model:
    return fit_starter(held_out(labelled, sets, "family"))


class Half:
    """The records of half a set's entities, and their candidate pairs."""

    def __init__(self, labelled: LabelledSet, rows: Array, starter: Model, seen=None) -> None:
        """It is encoded and profiled as the half `seen` was, or else in its own light."""
        records, self.entities = [labelled.records[row] for row in rows], labelled.entities[rows]
        if seen:
            self.encoder, self.classifier = seen.encoder, seen.classifier
            self.dataset = Dataset.of(records, seen.encoder, starter.bands, labelled.rules, PROBES)
        else:
            self.encoder, self.dataset, self.classifier = profiled(records, labelled.rules, starter)
        self.encoded: Encoded = self.encoder.encode(records)
        self.pairs = np.column_stack([self.dataset.rows, self.dataset.partners])
        self.is_match = self.entities[self.dataset.rows] == self.entities[self.dataset.partners]

    def field_inputs(self) -> Array:
        return self.classifier.head_inputs(self.dataset.compared)[:, FIELDS:]

    def measure(self, embedder: Embedder) -> Figures:
        embedder.embed(self.encoded)  # the first call compiles
        started = time.process_time()
        embedder.embed(self.encoded)
        seconds = time.process_time() - started
        vectors = self.encoded.records["embedding"].astype(np.float32)
        cosines = (vectors[self.dataset.rows] * vectors[self.dataset.partners]).sum(1)
        return {
            "precision": average_precision_score(self.is_match, cosines),
            f"found in {_NEIGHBOURS}": self._found(vectors),
            "dimensions": effective_dimensions(vectors),
            "µs a record": seconds / len(vectors) * 1e6,
        }

    def _found(self, vectors: Array) -> float:
        """The share of records with a duplicate that have one among their nearest."""
        queries = np.flatnonzero(np.bincount(self.entities)[self.entities] > 1)[:_MAX_QUERIES]
        cosines = vectors[queries] @ vectors.T
        cosines[np.arange(len(queries)), queries] = -np.inf
        nearest = np.argpartition(-cosines, _NEIGHBOURS)[:, :_NEIGHBOURS]
        return (self.entities[nearest] == self.entities[queries, None]).any(1).mean()


def halves(labelled: LabelledSet, starter: Model, seed: int) -> tuple[Half, Half]:
    random = np.random.default_rng(seed)
    rows = random.permutation(len(labelled.records))
    is_seen = (random.random(labelled.entities.max() + 1) < 0.5)[labelled.entities[rows]]
    seen = Half(labelled, rows[is_seen], starter)
    return seen, Half(labelled, rows[~is_seen], starter, seen)


def compare(labelled: LabelledSet, starter: Model, seed: int) -> Iterator[tuple[str, Figures]]:
    seen, unseen = halves(labelled, starter, seed)
    recipe = Recipe(seed=seed)
    yield "fastText", unseen.measure(seen.encoder.embedding)
    truth = Examples.of_entities(seen.entities, seen.pairs[~seen.is_match])
    yield "untrained", unseen.measure(train(seen.encoded, truth, replace(recipe, steps=0)))
    log_odds = seen.classifier.log_odds(seen.dataset.compared)
    started = time.process_time()
    weights = starter.rival_weights
    if taught := train_on_study(seen.dataset, seen.encoded, log_odds, weights, NO_ROWS, recipe):
        yield "no labels", {"CPU s": time.process_time() - started, **unseen.measure(taught)}
    yield "true labels", unseen.measure(train(seen.encoded, truth, recipe))
    booster = HistGradientBoostingClassifier(random_state=seed)
    booster.fit(seen.field_inputs(), seen.is_match)
    scores = booster.decision_function(unseen.field_inputs())
    yield "boosting, true labels", {"precision": average_precision_score(unseen.is_match, scores)}
