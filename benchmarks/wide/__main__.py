"""Time every feature through every interface, on a small store and a larger one. Linux only."""

import argparse
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks.measuring import ONE_THREAD, machine, stream_er
from benchmarks.wide import local, served
from benchmarks.wide.case import SMALLEST, SPARE, Case
from benchmarks.wide.inputs import INPUTS
from benchmarks.wide.timing import OPERATIONS, Timing, time_calls
from scripts import broker

INTERFACES = {
    "library": local.library,
    "cli": local.cli,
    "http": served.http,
    "kafka": served.kafka,
}


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.wide", description=__doc__)
    add = parser.add_argument
    add("--sizes", type=int, nargs=2, default=[2000, 50_000], help="default: 2000 50000")
    for name, known in ("inputs", INPUTS), ("interfaces", INTERFACES), ("operations", OPERATIONS):
        add(f"--{name}", nargs="+", choices=known, default=list(known), help="default: all")
    add("--settings", type=lambda text: Path(text).absolute(), help="a TOML settings file")
    options = parser.parse_args(arguments)
    if min(options.sizes) < SMALLEST:
        parser.error(f"a store needs at least {SMALLEST} records")
    return options


def time_interface(opener: Callable, case: Case, wanted: list[str]) -> dict[str, Timing]:
    with opener(case) as (pid, calls):
        # Every command starts from nothing, so a second call would show no more than the first.
        repeats = opener is not local.cli
        return {
            name: time_calls(calls[name], operation.most_calls if repeats else 1, pid)
            for name, operation in OPERATIONS.items()
            if name in calls and name in wanted
        }


def show(interface: str, name: str, small: Timing, large: Timing, scale: float) -> None:
    """`scale` is the growth that the operation is entitled to."""
    figures = "".join(f"{1000 * seconds:10.2f}" for seconds in (*small, *large))
    print(f"{interface:9}{name:15}{figures}{large.cpu / small.cpu / scale:8.1f}", flush=True)


def time_input(name: str, openers: dict[str, Callable], options: argparse.Namespace) -> None:
    small, large = options.sizes
    print(f"\n{name}: {INPUTS[name].__doc__}")
    print(f"{'':24}{f'ms at {small:,}':>30}{f'ms at {large:,}':>30}")
    print(f"{'':24}{2 * '       CPU    median     first'}  growth")
    with TemporaryDirectory() as one, TemporaryDirectory() as other:
        cases = [
            Case(INPUTS[name](size + SPARE), Path(folder), options.settings)
            for size, folder in ((small, one), (large, other))
        ]
        if openers.keys() != {"kafka"}:
            costs = (case.resolving for case in cases)
            show("cli", "resolve", *(Timing(c.cpu, c.wall, c.wall) for c in costs), large / small)
        for interface, opener in openers.items():
            before, after = (time_interface(opener, case, options.operations) for case in cases)
            for operation in before:
                scale = large / small if OPERATIONS[operation].is_whole_store else 1
                show(interface, operation, before[operation], after[operation], scale)


def main(options: argparse.Namespace) -> None:
    print(machine())
    print("Growth is of CPU time: per record where the whole store is read, and else per call.")
    with ExitStack() as stack, threadpool_limits(1):
        openers = {name: INTERFACES[name] for name in options.interfaces}
        if "kafka" in openers:
            brokers = stack.enter_context(broker.temporary())
            openers["kafka"] = partial(served.kafka, brokers=brokers)
        for name in options.inputs:
            time_input(name, openers, options)


if __name__ == "__main__":
    os.environ |= ONE_THREAD  # for the servers
    options = parse(sys.argv[1:])
    stream_er("demo", "--records", 500)  # so that no figure includes compiling
    main(options)
