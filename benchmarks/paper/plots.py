"""The experiments' figures. Each has one row for each feature space."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.paper.experiments import Outcome
from benchmarks.paper.selection import Choice
from benchmarks.paper.sets import PairSet
from benchmarks.paper.tables import f1_gain, grouped
from stream_er.transfer import LEARNERS

_DPI = 70


def plot_gains(path: Path, by_space: Mapping[str, Sequence[Outcome]], claims: set[str]) -> None:
    """F1 gain by training size and learner, for the claims with those numbers."""
    figure, axes = _grid(len(by_space), len(claims))
    for row, (space, outcomes) in zip(axes, by_space.items(), strict=True):
        chosen = [each for each in outcomes if each.claim.partition(".")[0] in claims]
        row[0].set_ylabel(f"F1 gain ({space})")
        by_claim = grouped(chosen, lambda each: each.claim)
        for axis, (claim, runs) in zip(row, by_claim.items(), strict=False):
            for learner, own in grouped(runs, lambda each: each.learner).items():
                by_size = grouped(own, lambda each: each.size)
                gains = [f1_gain(sized) for sized in by_size.values()]
                colour = f"C{list(LEARNERS).index(learner)}"
                axis.plot(list(map(str, by_size)), gains, "o-", color=colour, label=learner)
            axis.axhline(0, color="grey", linewidth=0.8)
            axis.set_title(textwrap.fill(claim, 28), fontsize=10)
            axis.set_xlabel("labelled source pairs")
    if axes[0, 0].lines:
        figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(path, dpi=_DPI)


def plot_negative_transfer(
    path: Path, by_space: Mapping[str, Sequence[Outcome]], choices: Mapping[str, list[Choice]]
) -> None:
    figure, axes = _grid(len(by_space), 3)
    for (*panels, last), (space, outcomes) in zip(axes, by_space.items(), strict=True):
        by_claim = grouped([e for e in outcomes if e.claim[0] == "5"], lambda each: each.claim)
        panels[0].set_ylabel(f"pairings ({space})")
        for axis, (claim, runs) in zip(panels, by_claim.items(), strict=True):
            axis.hist([f1_gain([each]) for each in runs], 30)
            axis.axvline(0, color="grey", linewidth=0.8)
            axis.set_title(textwrap.fill(claim, 28), fontsize=10)
            axis.set_xlabel("F1 gain")
        for choice in choices[space]:
            last.plot(choice.distances, choice.f1 - choice.f1.mean(), "C0.")
        last.set_title("Source ranking", fontsize=10)
        last.set(xlabel="distance to the target", ylabel="F1 above the mean")
    figure.savefig(path, dpi=_DPI)


def plot_cosines(path: Path, sets: Sequence[PairSet]) -> None:
    """The shift between sets that makes transfer hard."""
    figure, axes = _grid((len(sets) + 3) // 4, 4)
    for axis, each in zip(axes.flat, sets, strict=False):
        for label, name in enumerate(("distinct", "match")):
            cosines = each.compared.records["embedding_cosine"][each.labels == label]
            axis.hist(cosines, np.linspace(-0.5, 1.05, 32), alpha=0.6, label=name)
        axis.set(title=each.name, xlabel="embedding cosine")
    for axis in axes.flat[len(sets) :]:
        axis.set_axis_off()
    axes[0, 0].legend()
    figure.savefig(path, dpi=_DPI)


def _grid(rows: int, columns: int) -> tuple[Figure, Any]:
    figure = Figure(figsize=(3.2 * columns, 2.8 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)
