"""Generated pairs whose true log-odds are known."""

import numpy as np

from stream_er.transfer import UNLABELLED, Source

COEFFICIENTS = np.array([2.5, 1.5, 0.0, 0.0])


def draw(count, seed, *, shift=0.0, coefficients=COEFFICIENTS, intercept=-4.0):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(count, len(coefficients))) + shift
    chance = 1 / (1 + np.exp(-(vectors @ coefficients + intercept)))
    return vectors, (random.random(count) < chance).astype(int)


def source(name, count, seed, **options):
    return Source(name, *draw(count, seed, **options))


def partly_labelled(count, labelled, seed, **options):
    vectors, labels = draw(count, seed, **options)
    labels[labelled:] = UNLABELLED
    return vectors, labels
