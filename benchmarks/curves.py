"""Plot F1 against the number of answers.

Usage: python -m benchmarks.curves PICTURE RESULTS...

Each of RESULTS is a file from `benchmarks.accuracy --answers 200 --json`, and gets a panel.
"""

import argparse
import json
from pathlib import Path

from matplotlib import colormaps
from matplotlib.figure import Figure

from benchmarks.accuracy import ROUNDS

# dedupe 3.0.3, untuned, after 200 answers to its own questions. It was measured separately.
DEDUPE = {
    "abt-buy": 0.769,
    "amazon-google": 0.315,
    "cora": 0.884,
    "dblp-acm": 0.988,
    "febrl3": 0.990,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", type=Path)
    parser.add_argument("results", type=Path, nargs="+")
    options = parser.parse_args()
    figure = Figure((6.5 * len(options.results), 5.5), layout="constrained")
    panels = figure.subplots(1, len(options.results), sharey=True, squeeze=False)[0]
    for panel, path in zip(panels, options.results, strict=True):
        runs = map(json.loads, path.read_text().splitlines())
        for run, colour in zip(runs, colormaps["tab20"].colors, strict=False):
            curve = [run["f1"], *(run[str(count)] for count in ROUNDS)]
            panel.plot([0, *ROUNDS], curve, color=colour, label=run["set"])
            if run["set"] in DEDUPE:
                panel.plot(ROUNDS[-1], DEDUPE[run["set"]], "x", color=colour, markersize=9)
        panel.set_xscale("symlog", linthresh=20)
        panel.set_xticks((0, 10, 20, 50, 100, 200), (0, 10, 20, 50, 100, 200))
        panel.set(xlabel="answers (x marks dedupe)", ylabel="F1", xlim=(0, 230), ylim=(0, 1.02))
        panel.legend(loc="lower center", ncols=2, fontsize=8)
    figure.savefig(options.picture, dpi=80)


if __name__ == "__main__":
    main()
