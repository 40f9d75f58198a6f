"""The whole product's F1 with each method, as benchmarks/accuracy.py finds it.

Usage: python -m benchmarks.methods DATA_FOLDER [SET ...] [--methods default,ensemble] [--labels N]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import held_out, measure, starter_settings
from stream_er.evaluation.labelled import LabelledSet, read_labelled_set
from stream_er.records import Rules
from stream_er.settings.sections import BlockingSettings, Settings, TrainingSettings
from stream_er.synthetic import people

METHODS = {
    "default": TrainingSettings(),
    "self_training": TrainingSettings(method="self_training"),
    "instance_weighting": TrainingSettings(method="instance_weighting"),
    "fellegi_sunter": TrainingSettings(method="fellegi_sunter"),
    "ensemble": TrainingSettings(classifier="ensemble"),
    "sign": TrainingSettings(blocking=BlockingSettings("sign_projection")),
    "bucketed": TrainingSettings(blocking=BlockingSettings("bucketed_projection")),
    "sign-embedding": TrainingSettings(blocking=BlockingSettings("sign_projection", "embedding")),
    "siamese": TrainingSettings(encoder="siamese"),
    "siamese-sign": TrainingSettings(
        encoder="siamese", blocking=BlockingSettings("sign_projection", "embedding")
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder of labelled sets")
    parser.add_argument("sets", nargs="*", help="the names of some")
    parser.add_argument("--methods", default=",".join(METHODS))
    parser.add_argument("--labels", type=int, default=0, help="answer this many review questions")
    parser.add_argument("--starters", type=Path, help="keep the refitted starters here")
    options = parser.parse_args()
    methods = {name: METHODS[name] for name in options.methods.split(",")}
    sets = [read_labelled_set(path.parent) for path in sorted(options.data.glob("*/truth.csv"))]
    for training in methods.values():  # compile before anything is timed
        measure(LabelledSet.of("", people(1000, 0), Rules(), ""), Settings(training=training), 0, 0)
    print(f"| Set | {' | '.join(methods)} |")
    f1s, seconds, record_count = [], np.zeros(len(methods)), 0
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for target in (s for s in sets if s.name in options.sets or not options.sets):
            without = held_out(target, sets, "family")
            settings = starter_settings(without, options.starters or Path(scratch))
            runs = [
                measure(target, structs.replace(settings, training=training), options.labels, 0)
                for training in methods.values()
            ]
            f1s.append([run[options.labels or "f1"] for run in runs])
            seconds += [len(target.records) / run["speed"] for run in runs]
            record_count += len(target.records)
            print(f"| {target.name} | {' | '.join(f'{f1:.3f}' for f1 in f1s[-1])} |", flush=True)
    print(f"| mean | {' | '.join(f'{f1:.3f}' for f1 in np.mean(f1s, axis=0))} |")
    print(f"| records per CPU-s | {' | '.join(f'{n:,.0f}' for n in record_count / seconds)} |")


if __name__ == "__main__":
    main()
