"""Rebuild the starter model and the library of sources that ship in the package.

Usage: python scripts/build_starter.py DATA_FOLDER

DATA_FOLDER has one labelled set in each subfolder (docs/guides/learning.md). Only numbers are kept.
"""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from stream_er.evaluation.labelled import read_labelled_set
from stream_er.matching.blocking import Bands
from stream_er.training.sources import draw_library, write_library
from stream_er.training.starter import fit_starter, generated_sets

TARGET = Path(__file__).parent.parent / "stream_er" / "matching" / "starter"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    folders = sorted(path.parent for path in parser.parse_args().data.glob("*/truth.csv"))
    if not folders:
        parser.error("the folder holds no labelled set")
    with threadpool_limits(1):
        library = draw_library(
            [*map(read_labelled_set, folders), *generated_sets()], Bands.choose()
        )
        write_library(TARGET / "sources.npz", library)
        model = fit_starter(library=library)
    (TARGET / "model.bundle").write_bytes(model.to_bytes())
    print(f"Built starter {model.version} from {len(library)} sources.")


if __name__ == "__main__":
    main()
