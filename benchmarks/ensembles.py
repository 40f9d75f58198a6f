"""Resampling and ensemble selection against its parts and rivals, on labelled candidate pairs.

Usage: python -m benchmarks.ensembles DATA_FOLDER [SET ...]

Five-fold cross-validation, with the folds cut by entity. Every method reads the same inputs, whose
verdict is from a starter that has not seen the set.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import held_out, starter_settings
from benchmarks.profiled import profiled
from stream_er.evaluation.labelled import LabelledSet, read_labelled_set
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.methods.ensemble.building import LabelledInputs, fit_ensemble
from stream_er.methods.ensemble.machines import Machines, kernel_scales
from stream_er.methods.ensemble.resampling import RATIOS, find_ambiguous, resample
from stream_er.methods.ensemble.selection import select
from stream_er.methods.examples import draw_examples
from stream_er.methods.self_training import fit_head

SETS = ["abt-buy", "amazon-google", "dblp-acm", "dblp-scholar", "cora"]
Scorer = Callable[[Array], Array]  # positive for a match


def bootstraps(examples: LabelledInputs) -> list[Array]:
    dice, plain = np.random.default_rng(0), np.zeros(len(examples.labels), bool)
    return [resample(plain, examples.weights, 0, dice) for _ in RATIOS]


def voters(examples: LabelledInputs, samples: list[Array]) -> Scorer:
    """Gives each machine's votes."""
    scales = kernel_scales(examples.inputs)
    machines = Machines.fit(examples.inputs * scales, examples.labels, samples)
    return lambda inputs: np.sign(machines.margins(inputs * scales))


def majority(votes: Scorer) -> Scorer:
    return lambda inputs: votes(inputs).mean(axis=1)


def resampling_alone(examples: LabelledInputs) -> Scorer:
    is_ambiguous = find_ambiguous(examples.similarities, examples.labels)
    dice = np.random.default_rng(0)
    samples = [resample(is_ambiguous, examples.weights, ratio, dice) for ratio in RATIOS]
    return majority(voters(examples, samples))


def selection_alone(examples: LabelledInputs) -> Scorer:
    training, validation = examples.split()
    votes = voters(training, bootstraps(training))
    weights = select(votes(validation.inputs), validation.labels, validation.weights)
    return lambda inputs: votes(inputs) @ weights


def adaboost(examples: LabelledInputs) -> Scorer:
    booster = AdaBoostClassifier(n_estimators=100, random_state=0)
    return booster.fit(examples.inputs, examples.labels).decision_function


def linear_head(examples: LabelledInputs) -> Scorer:
    head = fit_head(examples.inputs, examples.labels)
    return lambda inputs: inputs @ head


METHODS: dict[str, Callable[[LabelledInputs], Scorer]] = {
    "ensemble": lambda examples: fit_ensemble(examples).log_odds,
    "one SVM": lambda examples: majority(voters(examples, [examples.weights])),
    "bagging": lambda examples: majority(voters(examples, bootstraps(examples))),
    "AdaBoost": adaboost,
    "resampling alone": resampling_alone,
    "selection alone": selection_alone,
    "linear head": linear_head,
}


def labelled_pairs(target: LabelledSet, starter: Model) -> tuple[LabelledInputs, Array]:
    """The pairs that a model would adapt on, and the entity of each one's later record."""
    order = random.Random(0).sample(range(len(target.records)), len(target.records))
    records, entities = [target.records[i] for i in order], target.entities[order]
    _, dataset, classifier = profiled(records, target.rules, starter)
    compared, labels, drawn = dataset.compared, dataset.together(entities), draw_examples(dataset)
    examples = LabelledInputs(
        classifier.head_inputs(compared),
        compared.records["gram_cosine"],
        labels,
        np.ones(len(labels)),
    )
    return examples.only(drawn), entities[dataset.rows[drawn]]


def measure(
    fit: Callable[[LabelledInputs], Scorer], examples: LabelledInputs, groups: Array
) -> list[float]:
    """F1 over all the folds' pairs, CPU seconds for one fit, and CPU µs to score a pair."""
    called, fitting, scoring = np.zeros(len(groups), bool), [], 0.0
    for seen, unseen in GroupKFold(5).split(groups, groups=groups):
        started = time.process_time()
        scorer = fit(examples.only(seen))
        fitted = time.process_time()
        called[unseen] = scorer(examples.inputs[unseen]) > 0
        scoring += time.process_time() - fitted
        fitting.append(fitted - started)
    return [f1_score(examples.labels, called), np.mean(fitting), 1e6 * scoring / len(groups)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder of labelled sets")
    parser.add_argument("sets", nargs="*", default=SETS, help="the names of some")
    parser.add_argument("--starters", type=Path, help="keep the refitted starters here")
    options = parser.parse_args()
    sets = [read_labelled_set(options.data / name) for name in dict.fromkeys(options.sets + SETS)]
    print(f"| Set | Pairs | {' | '.join(METHODS)} |")
    figures = []
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for target in sets[: len(options.sets)]:
            without = held_out(target, sets, "family")
            settings = starter_settings(without, options.starters or Path(scratch))
            examples, groups = labelled_pairs(target, Model.starter(settings.model.starter))
            if not figures:  # compile before anything is timed
                METHODS["ensemble"](examples.only(np.arange(1000)))(examples.inputs[:9])
            figures.append([measure(fit, examples, groups) for fit in METHODS.values()])
            cells = " | ".join(f"{f1:.3f}" for f1, _, _ in figures[-1])
            print(f"| {target.name} | {len(groups):,} | {cells} |", flush=True)
    names = ("mean F1", 3), ("CPU s to train", 2), ("CPU µs a pair", 1)
    for (name, digits), means in zip(names, np.mean(figures, axis=0).T, strict=True):
        print(f"| {name} | | {' | '.join(f'{mean:.{digits}f}' for mean in means)} |")


if __name__ == "__main__":
    main()
