"""Rebuild the starter model and the library of sources that ship in the package.

Usage: python scripts/build_starter.py DATA_FOLDER

DATA_FOLDER has one labelled set in each subfolder (see docs/guides/learning.md). Only numbers are
kept. It takes about a quarter of an hour on two cores.
"""

import argparse
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from stream_er.evaluation.labelled import read_labelled_set
from stream_er.matching.blocking import Bands
from stream_er.training.descent import fit_network, new_network
from stream_er.training.sources import (
    LIBRARY_FILE,
    Examined,
    Library,
    LibrarySource,
    draw_source,
    generated_table,
)
from stream_er.training.starter import GENERATED, fit_starter

TARGET = Path(__file__).parent.parent / "stream_er" / "matching" / "starter"
NETWORKS, STEPS, RATE = 3, 12_000, 6e-3
TABLES, PAIRS = 2000, 1000  # generated, and from each
# What the library keeps, to stay under 10 MB.
KEPT_PAIRS, PUBLIC_SAMPLES, PUBLIC_PAIRS = 50, 12, 250


def draw_generated(number, bands):
    subject, table, dice = generated_table(number)
    examined = Examined(table, bands, dice)
    return subject, examined.sample(PAIRS), examined.sample(KEPT_PAIRS)


def pretrain(seed, samples):
    return fit_network(new_network(seed), [s.as_task() for s in samples], STEPS, RATE, seed)


def draw_public(folder, bands, networks):
    labelled = read_labelled_set(folder)
    return labelled.name, draw_source(labelled, bands, networks, PUBLIC_SAMPLES, PUBLIC_PAIRS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    folders = sorted(path.parent for path in parser.parse_args().data.glob("*/truth.csv"))
    if not folders:
        parser.error("the folder holds no labelled set")
    bands = Bands.choose()
    with threadpool_limits(1), ProcessPoolExecutor() as pool:
        subjects, samples, kept = zip(
            *pool.map(partial(draw_generated, bands=bands), range(TABLES)), strict=True
        )
        networks = tuple(pool.map(partial(pretrain, samples=samples), range(NETWORKS)))
        sources = dict(pool.map(partial(draw_public, bands=bands, networks=networks), folders))
        by_subject = defaultdict(list)
        for subject, sample in zip(subjects, kept, strict=True):
            by_subject[GENERATED + subject].append(sample)
        sources |= {
            name: LibrarySource(tuple(s), np.zeros(0, "f2")) for name, s in by_subject.items()
        }
        library = Library(networks, sources)
        library.write(TARGET / LIBRARY_FILE)
        model = fit_starter(library=library)
    (TARGET / "model.bundle").write_bytes(model.to_bytes())
    print(f"Built starter {model.version} from {len(sources)} sources.")


if __name__ == "__main__":
    main()
