"""Each row beside its peer in one run, and then the ratios against their targets. Linux only."""

import argparse
import os
import sys
import time
from pathlib import Path

from benchmarks.measuring import ONE_THREAD, machine, stream_er
from benchmarks.speed.bench import Bench
from benchmarks.speed.kafka_rows import kafka, latency, takeover
from benchmarks.speed.local_rows import (
    batches,
    changes,
    file,
    growth,
    recall,
    restart,
    search,
    start,
)

# The Kafka rows come last, as their broker and worker stay until the end.
ROWS = {r.__name__: r for r in (start, batches, changes, search, file, restart, recall, growth)}
ROWS |= {r.__name__: r for r in (takeover, kafka, latency)}


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.speed",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add, usual = parser.add_argument, [name for name in ROWS if name not in ("growth", "takeover")]

    def absolute(text: str) -> Path:
        return Path(text).absolute()  # resolving a link would lead out of an environment

    add("people", type=absolute, help="holds a folder of people for each size, made when missing")
    add("--peers", type=absolute, help="the Python with Splink, dedupe and Faker")
    add("--rows", nargs="+", choices=ROWS, default=usual, help="which to run")
    add("--file", type=int, default=1_000_000, help="records for file, restart, recall, takeover")
    add("--store", type=int, default=100_000, help="records for batches, changes and search")
    add("--stream", type=int, default=100_000, help="records for kafka")
    add("--seconds", type=int, default=20, help="the length of latency")
    add("--growth", type=int, nargs=2, default=[500_000, 5_000_000], help="records for growth")
    return parser.parse_args(arguments)


def main(options: argparse.Namespace) -> None:
    print(machine())
    with Bench(options) as bench:
        for name in filter(options.rows.__contains__, ROWS):
            print(f"\n{name}: {ROWS[name].__doc__.format(**vars(options))}", flush=True)
            started = time.monotonic()
            ROWS[name](bench)
            print(f"  (took {time.monotonic() - started:.0f} s; load {os.getloadavg()[0]:.1f})")
        print(f"\n{bench.targets}")


if __name__ == "__main__":
    os.environ |= ONE_THREAD  # for the worker and the forwarder
    options = parse(sys.argv[1:])
    stream_er("demo", "--records", 500)  # so that no figure includes compiling
    main(options)
