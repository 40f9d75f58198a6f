"""The starter: the model that a store begins with, learned from the sources alone."""

from collections.abc import Iterable

import numpy as np

from stream_er.encoding import Encoder
from stream_er.entities.graph import SCORE_SCALE, SCORED
from stream_er.entities.rivals import RIVAL_FEATURES
from stream_er.errors import InputError
from stream_er.evaluation.labelled import LabelledSet
from stream_er.kernels import Array
from stream_er.matching import Model, Provenance
from stream_er.matching.blocking import Bands
from stream_er.matching.classifier import Classifier
from stream_er.matching.trees import Trees
from stream_er.records import Rules
from stream_er.synthetic import companies, people
from stream_er.training.boosting import fit_trees
from stream_er.training.fitting import (
    PLAIN_RIVAL_WEIGHTS,
    fit_rival_weights,
    rival_examples,
)
from stream_er.training.sources import Library, Sample, read_library
from stream_er.training.study import resolver_of

_FOLDS = 3


def generated_sets() -> list[LabelledSet]:
    """Sources for what the public sets lack: households, few duplicates, few columns, firms."""
    short = ("first_name", "surname", "dob", "city")
    registry = ("full_name", "gender", "dob", "street", "postcode", "national_id")
    contacts = ("first_name", "surname", "street", "email", "phone")
    made = {
        "people": people(8000, 1),
        "people-short": people(8000, 2, columns=short, duplicates=0.1),
        "people-registry": people(3000, 3, columns=registry, duplicates=0.6, noise=2),
        "people-contacts": people(500, 4, columns=contacts, duplicates=0.2),
        "companies": companies(6000, 5),
        "companies-short": companies(2000, 6, columns=("company", "city")),
    }
    domains = {"people": "people", "companies": "organisations"}
    return [
        LabelledSet.of(f"generated-{name}", labelled, Rules(), domains[name.split("-")[0]])
        for name, labelled in made.items()
    ]


def fit_starter(without: Iterable[str] = (), library: Library | None = None) -> Model:
    """A starter from the library, by default the package's, less the named sources."""
    library, without = dict(library or read_library()), set(without)
    if unknown := without - library.keys():
        raise InputError(f"no source is named {min(unknown)!r}: there are {', '.join(library)}")
    library = {name: samples for name, samples in library.items() if name not in without}
    if not library:
        raise InputError("a starter needs at least one source")
    cold, adapted = (
        {name: samples[state] for name, samples in library.items()} for state in ("cold", "adapted")
    )
    return Model(
        number=0,
        provenance=Provenance(sources=tuple(library)),
        encoder=Encoder.cold({}),
        bands=Bands.choose(),
        classifier=Classifier.of_trees(_fit_trees(cold)),
        rival_weights=_fit_rivals(cold),
        transfer=_fit_trees(adapted),
        transfer_rival_weights=_fit_rivals(adapted),
    )


def _fit_trees(samples: dict[str, Sample]) -> Trees:
    return fit_trees([sample.as_source(name) for name, sample in samples.items()])


def _fit_rivals(samples: dict[str, Sample]) -> Array:
    """On scores from trees that have not seen the source, since a store's are no better."""
    unique = [name for name, sample in samples.items() if sample.unique_sources.any()]
    if len(unique) < _FOLDS:
        return PLAIN_RIVAL_WEIGHTS
    examples = []
    for fold in range(_FOLDS):
        unseen = unique[fold::_FOLDS]
        trees = _fit_trees({name: samples[name] for name in samples if name not in unseen})
        examples += [_rival_sample(samples[name], trees) for name in unseen]
    return fit_rival_weights(*map(np.concatenate, zip(*examples, strict=True)))


def _rival_sample(sample: Sample, trees: Trees) -> tuple[Array, Array, Array]:
    scored = np.zeros(len(sample.contest_labels), SCORED)
    scored["row"], scored["partner"] = sample.ends
    scored["score"] = (
        trees.log_odds(np.ascontiguousarray(sample.contest_vectors, "f4")) * SCORE_SCALE
    )
    ties = np.arange(len(sample.unique_sources))
    resolver = resolver_of(ties, sample.unique_sources, scored, np.zeros(RIVAL_FEATURES))
    features, pairs = rival_examples(resolver, *sample.ends)
    kept = sample.has_rivals_known[pairs] & (scored["score"][pairs] > -5 * SCORE_SCALE)
    return (
        features[kept],
        sample.contest_labels[pairs[kept]],
        np.full(kept.sum(), 3000 / max(kept.sum(), 1)),
    )
