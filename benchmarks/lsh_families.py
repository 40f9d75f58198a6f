"""The LSH families against exact top-k TF-IDF, alone and inside the whole blocker.

Usage: python -m benchmarks.lsh_families DATA_FOLDER [SET ...]

Recall is over the true pairs of up to 1,000 records that have a duplicate.
"""

import argparse
import random
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from stream_er.encoding import Encoder
from stream_er.evaluation.blocking import GRID, Trial, best_within, pairs_of, recall_of
from stream_er.evaluation.labelled import LabelledSet, read_labelled_set
from stream_er.records import Rules
from stream_er.settings.sections import MAX_ROWS, BlockingSettings
from stream_er.synthetic import companies

PROBES, BUDGET, KEPT = 1000, 50, 8
FAMILIES = list(dict.fromkeys((tried.family, tried.vector) for tried in GRID))
NAMES = [f"{family.split('_')[0]}, {vector}" for family, vector in FAMILIES]
NO_BANDS = BlockingSettings(bands=1, rows=MAX_ROWS)  # only copies share so long a band
TABLES = {
    f"Alone: the best shape with at most {BUDGET} candidates a record": [f"exact {BUDGET}", *NAMES],
    "In the blocker, with default shapes: recall": [f"exact {KEPT}", "no bands", *NAMES],
    "CPU µs a record": ["exact", "no bands", *NAMES],
}


def company_names() -> LabelledSet:
    labelled = companies(20_000, 201, columns=("company",))
    return LabelledSet.of("generated company names", labelled, Rules(), "organisations")


def measure(target: LabelledSet) -> list[list[float]]:
    """One line for each of `TABLES`."""
    order = random.Random(0).sample(range(len(target.records)), len(target.records))
    records, entities = [target.records[i] for i in order], target.entities[order]
    trial = Trial(records, Encoder.adapt(records, {}), target.rules)
    probes = np.flatnonzero(np.bincount(entities)[entities] > 1)[:PROBES]
    lines, partners = np.nonzero((entities[probes, None] == entities) & trial.may_pair(probes))
    wanted = np.array([probes[lines], partners])
    started = time.process_time()
    neighbours = trial.exact(probes, BUDGET)
    exact_seconds = (time.process_time() - started) / len(probes)
    exact = [recall_of(pairs_of(probes, neighbours[:, :k]), wanted) for k in (BUDGET, KEPT)]
    points = [point for tried in GRID for point in trial.alone(tried, wanted)]
    alone = [
        best_within([p for p in points if (p.settings.family, p.settings.vector) == family], BUDGET)
        for family in FAMILIES
    ]
    defaults = [NO_BANDS, *(BlockingSettings(*family) for family in FAMILIES)]
    whole, seconds = zip(*(trial.in_blocker(tried, wanted) for tried in defaults), strict=True)
    return [
        [exact[0], *(point.recall if point else 0 for point in alone)],
        [exact[1], *(point.recall for point in whole)],
        [1e6 * figure for figure in (exact_seconds, *seconds)],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder of labelled sets")
    parser.add_argument("sets", nargs="*", help="the names of some")
    options = parser.parse_args()
    names = options.sets or sorted(path.parent.name for path in options.data.glob("*/truth.csv"))
    targets = [company_names(), *(read_labelled_set(options.data / name) for name in names)]
    with threadpool_limits(1):
        measure(LabelledSet.of("warm-up", companies(300, 1), Rules(), ""))
        figures = {target.name: measure(target) for target in targets}
    for table, (title, columns) in enumerate(TABLES.items()):
        lines = {name: tables[table] for name, tables in figures.items()}
        lines["mean"] = np.mean(list(lines.values()), axis=0)
        print(f"\n{title}\n\n| Set | {' | '.join(columns)} |")
        for name, line in lines.items():
            cells = (f"{figure:.3f}" if figure <= 1 else f"{figure:,.0f}" for figure in line)
            print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
