"""The experiments' outcomes as Markdown and CSV."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.paper.experiments import Outcome

_TIE = 0.01  # of F1


def grouped(outcomes: Iterable[Outcome], key: Callable[[Outcome], Any]) -> dict[Any, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[key(outcome)].append(outcome)
    return dict(groups)


def f1_gain(outcomes: Sequence[Outcome]) -> float:
    return float(np.mean([each.method[0] - each.baseline[0] for each in outcomes]))


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def claims_table(outcomes: Sequence[Outcome]) -> str:
    """Means over learners and sizes. Each case wins, ties or loses by its own mean."""
    rows = []
    for claim, runs in grouped(outcomes, lambda each: each.claim).items():
        method, baseline = np.mean([(each.method, each.baseline) for each in runs], axis=0)
        gains = np.array([f1_gain(case) for case in grouped(runs, lambda e: e.case).values()])
        tally = [(gains > _TIE).sum(), (abs(gains) <= _TIE).sum(), (gains < -_TIE).sum()]
        differences = [f"{difference:+.3f}" for difference in method - baseline]
        scores = [f"{method[0]:.3f}", f"{baseline[0]:.3f}"]
        rows.append([claim, *scores, *differences, " / ".join(map(str, tally))])
    header = [
        "Comparison",
        "F1",
        "Baseline",
        "Gain",
        "Uncorrected",
        "AP gain",
        "Wins / ties / losses",
    ]
    return markdown(header, rows)


def write_outcomes(path: Path, by_space: Mapping[str, Sequence[Outcome]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        figures = ["f1", "uncorrected_f1", "average_precision"]
        figures += [f"baseline_{name}" for name in figures]
        writer.writerow(["space", "claim", "learner", "size", "case", *figures])
        for space, outcomes in by_space.items():
            for each in outcomes:
                numbers = np.append(each.method, each.baseline).round(4)
                writer.writerow([space, each.claim, each.learner, each.size, each.case, *numbers])
