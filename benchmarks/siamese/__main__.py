"""The Siamese encoder on its article's pianos, and on the held-out entities of labelled sets.

Usage: python -m benchmarks.siamese [--seeds 5] [--data DATA_FOLDER SET ...]
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.siamese.article import Figures, Trial
from benchmarks.siamese.held_out import compare, starter_without
from stream_er.evaluation.labelled import read_labelled_set


def print_table(title: str, runs: Iterable[Iterable[tuple[str, Figures]]]) -> None:
    """Each figure's mean and standard deviation over the runs, as Markdown."""
    found = defaultdict(lambda: defaultdict(list))
    for run in runs:
        for method, figures in run:
            for name, figure in figures.items():
                found[method][name].append(figure)
    names = list(dict.fromkeys(name for figures in found.values() for name in figures))
    print(f"| {title} | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for method, figures in found.items():
        cells = (
            f"{np.mean(figures[name]):.3f} ±{np.std(figures[name]):.3f}" if name in figures else ""
            for name in names
        )
        print(f"| {method} | {' | '.join(cells)} |")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--data", type=Path, help="a folder of labelled sets, in place of pianos")
    parser.add_argument("sets", nargs="*", help="the names of some of those sets")
    options = parser.parse_args()
    if bool(options.data) != bool(options.sets):
        parser.error("give --data and the names of sets together")
    seeds = range(options.seeds)
    with threadpool_limits(1):
        if not options.data:
            print_table("pianos", (Trial(seed).run() for seed in seeds))
            return
        sets = [read_labelled_set(path.parent) for path in options.data.glob("*/truth.csv")]
        for name in options.sets:
            labelled = read_labelled_set(options.data / name)
            starter = starter_without(labelled, sets)
            print_table(name, (compare(labelled, starter, seed) for seed in seeds))


if __name__ == "__main__":
    main()
