"""How well each embedding's cosine finds matches among entities that it has never seen."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score
from stream_er.training.study import PROBES, Study

from benchmarks.accuracy import held_out
from benchmarks.siamese.article import Figures, effective_dimensions
from stream_er.encoding import Encoded, Encoder
from stream_er.encoding.embedder import Embedder
from stream_er.entities.resolver import NO_ROWS
from stream_er.evaluation.labelled import LabelledSet
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.training.siamese import Examples, Recipe, train, train_on_study
from stream_er.training.starter import fit_starter

_NEIGHBOURS = 10
_MAX_QUERIES = 1000


def starter_without(labelled: LabelledSet, sets: list[LabelledSet]) -> Model:
    return fit_starter(held_out(labelled, sets, "set"))


class Half:
    """The records of half a set's entities, and their candidate pairs."""

    def __init__(self, labelled: LabelledSet, rows: Array, starter: Model, encoder=None) -> None:
        records, self.entities = [labelled.records[row] for row in rows], labelled.entities[rows]
        self.encoder = encoder or Encoder.adapt(records, {})
        self.encoded: Encoded = self.encoder.encode(records)
        self.study = Study(records, self.encoder, starter.bands, labelled.rules, PROBES)
        self.pairs = np.column_stack([self.study.rows, self.study.partners])
        self.is_match = self.entities[self.study.rows] == self.entities[self.study.partners]

    def measure(self, embedder: Embedder) -> Figures:
        embedder.embed(self.encoded)  # the first call compiles
        started = time.process_time()
        embedder.embed(self.encoded)
        seconds = time.process_time() - started
        vectors = self.encoded.records["embedding"].astype(np.float32)
        cosines = (vectors[self.study.rows] * vectors[self.study.partners]).sum(1)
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
    return seen, Half(labelled, rows[~is_seen], starter, seen.encoder)


def compare(labelled: LabelledSet, starter: Model, seed: int) -> Iterator[tuple[str, Figures]]:
    seen, unseen = halves(labelled, starter, seed)
    recipe = Recipe(seed=seed)
    yield "fastText", unseen.measure(seen.encoder.embedding)
    truth = Examples.of_entities(seen.entities, seen.pairs[~seen.is_match])
    yield "untrained", unseen.measure(train(seen.encoded, truth, replace(recipe, steps=0)))
    log_odds = starter.classifier.log_odds(seen.study.vectors)
    started = time.process_time()
    weights = starter.rival_weights
    if taught := train_on_study(seen.study, seen.encoded, log_odds, weights, NO_ROWS, recipe):
        yield "no labels", {"CPU s": time.process_time() - started, **unseen.measure(taught)}
    yield "true labels", unseen.measure(train(seen.encoded, truth, recipe))
    booster = HistGradientBoostingClassifier(random_state=seed)
    booster.fit(seen.study.vectors["field_similarity"], seen.is_match)
    scores = booster.decision_function(unseen.study.vectors["field_similarity"])
    yield "boosting, true labels", {"precision": average_precision_score(unseen.is_match, scores)}
