"""Support vector machines as coefficients over one set of points, and shrinking that set."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from stream_er.kernels import Array
from stream_er.methods.ensemble.scoring import MAX_SUPPORT

_PENALTY = 1.0
_REACH = 0.25  # the kernel's exponent between two typical points is twice this
_RIDGE = 1e-3
_CHUNK = 1000  # points whose kernel values are held at once


def kernel_scales(inputs: Array) -> Array:
    """Gives each input a like say, and the kernel a width that suits any number of them."""
    spread = inputs.std(axis=0)
    scales = 1 / (spread + 0.05)  # rare inputs stay small
    return (scales * np.sqrt(_REACH / (np.square(spread * scales).sum() + 1e-9))).astype("f4")


class Machines(NamedTuple):
    support: Array  # by support vector and input
    coefficients: Array  # by machine and support vector
    intercepts: Array

    @classmethod
    def fit(cls, points: Array, labels: Array, samples: Sequence[Array]) -> "Machines":
        """One for each sample, which says how often each point counts."""
        coefficients, intercepts = np.zeros((len(samples), len(points))), np.zeros(len(samples))
        for machine, counts in enumerate(samples):
            drawn = np.flatnonzero(counts)
            if labels[drawn].all() or not labels[drawn].any():
                intercepts[machine] = 2.0 * labels[drawn[0]] - 1
                continue
            fitted = SVC(C=_PENALTY, gamma=1.0).fit(points[drawn], labels[drawn], counts[drawn])
            coefficients[machine, drawn[fitted.support_]] = fitted.dual_coef_[0]
            intercepts[machine] = fitted.intercept_[0]
        return cls(points, coefficients, intercepts).only(np.arange(len(samples)))

    def margins(self, points: Array) -> Array:
        """By point and machine."""
        chunks = np.split(points.astype(float), range(_CHUNK, len(points), _CHUNK))
        sums = [rbf_kernel(chunk, self.support, 1.0) @ self.coefficients.T for chunk in chunks]
        return np.concatenate(sums) + self.intercepts

    def only(self, chosen: Array) -> "Machines":
        # Never none, though machines that saw one class have none.
        used = np.union1d(np.flatnonzero(self.coefficients[chosen].any(axis=0)), [0])
        return Machines(
            self.support[used], self.coefficients[chosen][:, used], self.intercepts[chosen]
        )

    def shrunk(self, points: Array) -> "Machines":
        """With the heaviest support vectors alone, refitted to give `points` the same margins."""
        if len(self.support) <= MAX_SUPPORT:
            return self
        order = np.argsort(-np.abs(self.coefficients).sum(axis=0), kind="stable")
        support = self.support[order[:MAX_SUPPORT]]
        fitted = Ridge(_RIDGE).fit(
            rbf_kernel(points.astype(float), support, 1.0), self.margins(points)
        )
        return Machines(support, np.atleast_2d(fitted.coef_), fitted.intercept_)
