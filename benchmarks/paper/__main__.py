"""Rerun the transfer paper's five experiments, in its feature space and in ours.

Run it from the repository's root: python -m benchmarks.paper DATA
"""

import time
from pathlib import Path

from benchmarks.paper import plots, selection
from benchmarks.paper.experiments import EXPERIMENTS
from benchmarks.paper.sets import SPACES, parser_with_data, read_sets
from benchmarks.paper.tables import claims_table, markdown, write_outcomes
from benchmarks.paper.trials import Trials


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--out", type=Path, default=Path("build/paper"), help="for plots and CSV")
    parser.add_argument("--pretrained", type=Path, help="fastText vectors for the paper's space")
    options = parser.parse_args()
    sets, outcomes, choices = read_sets(options.data), {}, {}
    for space in SPACES:
        trials = Trials(sets, space, options.pretrained)
        outcomes[space] = [outcome for run in EXPERIMENTS for outcome in run(trials)]
        choices[space] = selection.choices(trials)
        print(f"Feature space: {space}\n\n{claims_table(outcomes[space])}\n", flush=True)
    summaries = [selection.summary(found) for found in choices.values()]
    rows = [[name, *(summary[name] for summary in summaries)] for name in summaries[0]]
    print(markdown(["Source selection", *SPACES], rows))

    out = options.out
    out.mkdir(parents=True, exist_ok=True)
    write_outcomes(out / "outcomes.csv", outcomes)
    plots.plot_cosines(out / "transfer-cosines.png", sets)
    plots.plot_gains(out / "transfer-scenarios.png", outcomes, {"2a", "2b", "2c", "2d"})
    plots.plot_gains(out / "transfer-sources.png", outcomes, {"1", "3a", "3b", "4a"})
    plots.plot_negative_transfer(out / "transfer-negative.png", outcomes, choices)
    print(f"\nPlots and every outcome are in {out} ({time.process_time():.0f} CPU-seconds)")


if __name__ == "__main__":
    main()
