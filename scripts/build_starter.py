"""Rebuild the starter model and the library of sources that ship in the package.

Usage: python scripts/build_starter.py DATA_FOLDER [--keep FOLDER]

DATA_FOLDER has one labelled set in each subfolder (see docs/guides/learning.md). Only numbers are
kept. It takes about 25 minutes on two cores.
"""

import argparse
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from stream_er.evaluation.labelled import read_labelled_set
from stream_er.matching.blocking import Bands
from stream_er.matching.bundle import read_bundle, write_bundle
from stream_er.matching.network import Network
from stream_er.training.descent import fit_network, new_network
from stream_er.training.sources import (
    LIBRARY_FILE,
    USUAL_SIZE,
    Examined,
    Library,
    LibrarySource,
    Sample,
    draw_source,
    generated_table,
)
from stream_er.training.starter import GENERATED, fit_starter

TARGET = Path(__file__).parent.parent / "stream_er" / "matching" / "starter"
# One network for each. Longer training is better on familiar tables, and worse on strange ones.
STEPS, RATE = (11_000,) * 4, 6e-3
FIRST_PRELIMINARY, PRELIMINARY_TABLES, PRELIMINARY_STEPS = 2700, 400, 4000
TABLES, PAIRS = 2100, 500  # generated, and drawn from each
LARGE_WEIGHT = 4  # large tables are slow to generate and so are few, but they are what users have
COLD_EVERY, EXTRA_COLD = 5, range(3500, 6500, 5)  # the extra ones are not kept in the library
CLEAN_EVERY = 11  # tables
# What the library keeps, to stay under 10 MB.
KEPT_PAIRS, PUBLIC_SAMPLES, PUBLIC_PAIRS = 30, 10, 240
CONTEST_TABLES, CONTEST_PAIRS, CONTEST_WEIGHT = 390, 160, 0.5


def kept(path, kind, make):
    """What an earlier run left there, or else what `make` gives."""
    if not path.exists():
        path.write_bytes(write_bundle(make()))
    return read_bundle(path.read_bytes(), kind)


def draw_generated(number, bands, preliminary, folder):
    def draw():
        is_cold, starts_clean = number % COLD_EVERY == 0, number % CLEAN_EVERY == 0
        subject, table, dice = generated_table(number, is_cold=is_cold)
        examined = Examined(
            table, bands, preliminary, dice, is_cold=is_cold, starts_clean=starts_clean
        )
        return subject, examined.sample(PAIRS), examined.sample(KEPT_PAIRS)

    subject, whole, small = kept(folder / f"table-{number}", tuple[str, Sample, Sample], draw)
    weight = LARGE_WEIGHT if whole.profile.record_count > USUAL_SIZE else 1
    return subject, whole.times(weight), small.times(weight)


def pretrain(seed, steps, samples, folder):
    def fit():
        return fit_network(new_network(seed), [s.as_task() for s in samples], steps, RATE, seed)

    return kept(folder / f"network-{seed}", Network, fit)


def draw_contests(number, bands, preliminary, networks, folder):
    """From tables that the networks have not seen."""

    def draw():
        subject, table, dice = generated_table(TABLES + number, is_linked=True)
        return subject, Examined(table, bands, preliminary, dice).contests(networks, CONTEST_PAIRS)

    return kept(folder / f"contests-{number}", tuple[str, np.ndarray], draw)


def draw_public(set_folder, bands, preliminary, networks, folder):
    def draw():
        labelled = read_labelled_set(set_folder)
        return draw_source(labelled, bands, preliminary, networks, PUBLIC_SAMPLES, PUBLIC_PAIRS)

    return set_folder.name, kept(folder / f"set-{set_folder.name}", LibrarySource, draw)


def build_library(set_folders, folder, each):
    bands, samples, contests = Bands.choose(), defaultdict(list), defaultdict(list)
    given = {"bands": bands, "folder": folder}
    numbers = range(FIRST_PRELIMINARY, FIRST_PRELIMINARY + PRELIMINARY_TABLES)
    tables = each(partial(draw_generated, preliminary=None, **given), numbers)
    first_samples = [sample for _, sample, _ in tables]
    given["preliminary"] = pretrain(len(STEPS), PRELIMINARY_STEPS, first_samples, folder)
    tables = list(each(partial(draw_generated, **given), range(TABLES)))
    extra = each(partial(draw_generated, **given), EXTRA_COLD)
    training = partial(
        pretrain, samples=[whole for _, whole, _ in (*tables, *extra)], folder=folder
    )
    networks = tuple(each(training, range(len(STEPS)), STEPS))
    given["networks"] = networks
    sources = dict(each(partial(draw_public, **given), set_folders))
    for subject, _, small in tables:
        samples[subject].append(small)
    for subject, lines in each(partial(draw_contests, **given), range(CONTEST_TABLES)):
        contests[subject].append(lines)
    for subject in samples:
        lines = np.vstack(contests[subject])
        lines[:, -1] *= CONTEST_WEIGHT
        sources[GENERATED + subject] = LibrarySource(tuple(samples[subject]), lines)
    return Library(given["preliminary"], networks, sources)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="keep each step's result here, to resume from")
    options = parser.parse_args()
    set_folders = sorted(path.parent for path in options.data.glob("*/truth.csv"))
    if not set_folders:
        parser.error("the folder holds no labelled set")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        with ProcessPoolExecutor() as pool:
            library = build_library(set_folders, options.keep or Path(scratch), pool.map)
        library.write(TARGET / LIBRARY_FILE)
        model = fit_starter(library=library)
    (TARGET / "model.bundle").write_bytes(model.to_bytes())
    print(f"Built starter {model.version} from {len(library.sources)} sources.")


if __name__ == "__main__":
    main()
