"""Refitting the sources' trees: with a user's sources, or with more heed to some pairs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from stream_er.evaluation.labelled import read_labelled_set
from stream_er.matching import Model
from stream_er.matching.classifier import as_matrix
from stream_er.matching.comparison.vector import SHARED_COUNT
from stream_er.matching.trees import Trees
from stream_er.training.boosting import fit_trees
from stream_er.training.sources import Sample, read_library
from stream_er.training.study import Study
from stream_er.transfer import Source, importance_weights

_OWN_SOURCE_WEIGHT = 3  # a user's source was chosen because it is like the store


def sources_of(model: Model, own_folders: Sequence[str]) -> list[Source]:
    """The library's sources that the model's starter had, and then the user's."""
    library = read_library()
    names = [name for name in model.provenance.sources if name in library]
    sources = [library[name]["adapted"].as_source(name) for name in names]
    for labelled in map(read_labelled_set, map(Path, own_folders)):
        sample = Sample.draw(labelled, "adapted", model.bands)
        sources.append(sample.as_source(labelled.name, _OWN_SOURCE_WEIGHT))
    return sources


def weighted_trees(sources: list[Source], study: Study) -> Trees:
    """Trees that heed most the source pairs that resemble the store's."""
    target = as_matrix(study.vectors)[:: 1 + len(study.vectors) // 3000, :SHARED_COUNT]
    ratios = importance_weights(np.concatenate([source.vectors for source in sources]), target)
    shares = np.split(np.sqrt(ratios), np.cumsum([len(source.labels) for source in sources]))
    return fit_trees(
        [
            replace(source, weights=source.weights * share)
            for source, share in zip(sources, shares, strict=False)
        ]
    )
