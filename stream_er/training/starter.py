"""The starter: the model that a store begins with, learned from the sources alone."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from stream_er.encoding import Encoder
from stream_er.errors import InputError
from stream_er.evaluation.labelled import read_labelled_set
from stream_er.matching import Model, Provenance
from stream_er.matching.blocking import Bands
from stream_er.matching.classifier import Classifier, plain_head
from stream_er.matching.network import Network
from stream_er.matching.profile import Profile
from stream_er.training.descent import Task, fit_network
from stream_er.training.rivals import at_overlap, fit_by_overlap
from stream_er.training.sources import Library, LibrarySource, draw_source

GENERATED = "generated-"  # begins the names of the sources that are not public sets
_STEPS, _RATE = 800, 1.5e-3  # more makes it bolder with namesakes, as the public sets are
_GENERATED_WEIGHT = 2  # of each sample, since the library has few of those that it began with
_OWN_SOURCE_WEIGHT = 3  # a user's source was chosen because it is like the store
_OWN_SAMPLES, _OWN_PAIRS = 6, 1000


def fit_starter(without: Iterable[str] = (), library: Library | None = None) -> Model:
    """A starter from the library, by default the package's, less the named sources."""
    library, without = library or Library.packaged(), set(without)
    if unknown := without - library.sources.keys():
        known = ", ".join(library.sources)
        raise InputError(f"no source is named {min(unknown)!r}: there are {known}")
    sources = {name: source for name, source in library.sources.items() if name not in without}
    if not sources:
        raise InputError("a starter needs at least one source")
    networks, encoder = fine_tune(library.networks, tasks_of(sources)), Encoder.cold({})
    by_overlap = fit_by_overlap(np.vstack([s.contests for s in sources.values()], dtype=float))
    return Model(
        number=0,
        provenance=Provenance(sources=tuple(sources)),
        encoder=encoder,
        bands=Bands.choose(),
        classifier=Classifier.of(networks, Profile.unmeasured(encoder.columns)),
        rival_weights=at_overlap(by_overlap),
        prior_head=plain_head(0),
        prior_rival_weights=at_overlap(by_overlap),
        transfer=networks,
        transfer_rival_weights=by_overlap,
        preliminary=library.preliminary,
    )


def sources_of(
    model: Model, library: Library, own_folders: Sequence[str]
) -> dict[str, LibrarySource]:
    """The library's sources that the model's starter had, and then the user's."""
    sources = {
        name: library.sources[name] for name in model.provenance.sources if name in library.sources
    }
    for labelled in map(read_labelled_set, map(Path, own_folders)):
        own = draw_source(
            labelled, model.bands, library.preliminary, library.networks, _OWN_SAMPLES, _OWN_PAIRS
        )
        samples = (sample.times(_OWN_SOURCE_WEIGHT) for sample in own.samples)
        sources[labelled.name] = replace(own, samples=tuple(samples))
    return sources


def tasks_of(sources: dict[str, LibrarySource]) -> list[Task]:
    return [
        sample.times(_GENERATED_WEIGHT if name.startswith(GENERATED) else 1).as_task()
        for name, source in sources.items()
        for sample in source.samples
    ]


def fine_tune(
    networks: Sequence[Network], tasks: Sequence[Task], steps: int = _STEPS
) -> tuple[Network, ...]:
    with threadpool_limits(1):  # more threads are slower on products this small
        return tuple(
            fit_network(start, tasks, steps, _RATE, seed) for seed, start in enumerate(networks)
        )
