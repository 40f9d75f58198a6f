"""The starter: the model that a store begins with, learned from the sources alone."""

from collections.abc import Iterable

import numpy as np

from stream_er.blocking import Bands
from stream_er.encoding import Encoder
from stream_er.entities.graph import SCORE_SCALE, SCORED
from stream_er.entities.rivals import RIVAL_FEATURES
from stream_er.errors import InputError
from stream_er.evaluation.labelled import LabelledSet
from stream_er.kernels import Array
from stream_er.models import Model, Provenance
from stream_er.models.classifier import Classifier
from stream_er.models.trees import Trees
from stream_er.records import Rules
from stream_er.synthetic import companies, people
from stream_er.training.fitting import fit_rival_weights, fit_trees, rival_examples
from stream_er.training.sources import Library, Sample, read_library
from stream_er.training.study import resolver_of

# Where no source has a unique side to learn from: a beaten pair loses, and nothing else changes.
_PLAIN_RIVAL_WEIGHTS = np.array([0.0, 1.0, 2.0, 1.0, 0.0, 0.0])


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
        fit_trees([samples[state].as_source(name) for name, samples in library.items()])
        for state in ("cold", "adapted")
    )
    return Model(
        number=0,
        provenance=Provenance(sources=tuple(library)),
        encoder=Encoder.cold({}),
        bands=Bands.choose(),
        classifier=Classifier.of_trees(cold),
        rival_weights=_fit_rivals([samples["cold"] for samples in library.values()], cold),
        transfer=adapted,
        transfer_rival_weights=_fit_rivals([s["adapted"] for s in library.values()], adapted),
    )


def _fit_rivals(samples: list[Sample], trees: Trees) -> Array:
    examples = [_rival_sample(s, trees) for s in samples if s.unique_sources.any()]
    if not examples:
        return _PLAIN_RIVAL_WEIGHTS
    return fit_rival_weights(*map(np.concatenate, zip(*examples, strict=True)))


def _rival_sample(sample: Sample, trees: Trees) -> tuple[Array, Array, Array]:
    scored = np.zeros(len(sample.labels), SCORED)
    scored["row"], scored["partner"] = sample.ends
    scored["score"] = trees.log_odds(np.ascontiguousarray(sample.vectors, "f4")) * SCORE_SCALE
    ties = np.arange(len(sample.unique_sources))
    resolver = resolver_of(ties, sample.unique_sources, scored, np.zeros(RIVAL_FEATURES))
    features, rows, partners = rival_examples(resolver)
    pairs = np.searchsorted(
        scored["row"] << 32 | scored["partner"], rows.astype(int) << 32 | partners
    )
    kept = sample.has_rivals_known[pairs] & (scored["score"][pairs] > -5 * SCORE_SCALE)
    return (
        features[kept],
        sample.labels[pairs[kept]],
        np.full(kept.sum(), 3000 / max(kept.sum(), 1)),
    )
