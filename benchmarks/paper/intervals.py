"""How often the 95% intervals from 200 labels hold the truth, and how wide they are.

Run it from the repository's root: python -m benchmarks.paper.intervals DATA
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from benchmarks.paper.sets import PairSet, parser_with_data, read_sets
from benchmarks.paper.starters import starter_log_odds
from stream_er.evaluation.estimating import estimate_quality, plan_sample
from stream_er.kernels import Array
from stream_er.transfer import NoTransfer

BUDGET = 200
_COLUMNS = [
    f"{figure} {kind}"
    for kind in ("true", "covered", "width", "random covered", "random width")
    for figure in "PR"
]


def scorings(target: PairSet, sets: Sequence[PairSet]) -> Iterator[tuple[str, Array, Array]]:
    """Probabilities and true labels, for pairs that the model did not learn from."""
    vectors, labels, held = target.scalars, target.labels, target.held_out
    log_odds = starter_log_odds(target, sets)
    yield "from a starter without the domain", expit(log_odds), labels
    yield "from that starter, far too sure", expit(5 * log_odds), labels
    own = NoTransfer(learner="boosting").fit(vectors[~held], labels[~held])
    yield "trained on half of the set", own.predict_proba(vectors[held])[:, 1], labels[held]


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The usual 95% interval for a simple random sample."""
    if trials == 0:
        return 0.0, 1.0
    z = 1.96
    centre = (successes + z**2 / 2) / (trials + z**2)
    reach = z * np.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    return centre - reach, centre + reach


def measure(scores: Array, labels: Array, draws: int) -> Array:
    """One figure for each of `_COLUMNS`."""
    predicted, matched = scores > 0.5, labels == 1
    right = predicted & matched
    truth = right.sum() / np.maximum([predicted.sum(), matched.sum()], 1)
    stratified, simple = [], []
    for seed in range(draws):
        plan = plan_sample(scores, predicted, BUDGET, seed)
        found = estimate_quality(plan, matched[list(plan.pairs)].tolist())
        stratified.append([(each.low, each.high) for each in (found.precision, found.recall)])
        rows = np.random.default_rng(seed).permutation(len(scores))[:BUDGET]
        simple.append([wilson(right[rows].sum(), of[rows].sum()) for of in (predicted, matched)])
    figures = [truth]
    for intervals in (stratified, simple):
        low, high = np.moveaxis(np.array(intervals), -1, 0)
        covered = (low - 1e-9 <= truth) & (truth <= high + 1e-9)
        figures += [covered.mean(axis=0), (high - low).mean(axis=0)]
    return np.concatenate(figures)


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--draws", type=int, default=200)
    options = parser.parse_args()
    sets = read_sets(options.data)
    tables: dict[str, dict[str, Array]] = {}
    for target in sets:
        for scoring, scores, labels in scorings(target, sets):
            tables.setdefault(scoring, {})[target.name] = measure(scores, labels, options.draws)
    for scoring, rows in tables.items():
        print(f"\nScores {scoring}\n\n| set | {' | '.join(_COLUMNS)} |")
        print("|---" * (len(_COLUMNS) + 1) + "|")
        for name, figures in {**rows, "mean": np.mean(list(rows.values()), axis=0)}.items():
            print(f"| {name} | {' | '.join(f'{figure:.3f}' for figure in figures)} |")


if __name__ == "__main__":
    main()
