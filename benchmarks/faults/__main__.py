"""Stream seeded operations through seeded faults on Apache Kafka, and check the topics.

Run it on Linux, from the repository's root: python -m benchmarks.faults
"""

import argparse
import logging
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.faults.injecting import FAULTS
from benchmarks.faults.launcher import SAFEGUARDS
from benchmarks.faults.running import Outcome, Plan, run


def report(plan: Plan, outcome: Outcome) -> None:
    events = Counter(event["event"] for event in outcome.replayed.events)
    size = f"{plan.workers} workers, {plan.shards} shards, {plan.brokers} broker(s)"
    print(f"{plan.operations:,} operations, {size}")
    print("Faults:", dict(Counter(plan.schedule())))
    print("Messages:", {name: len(messages) for name, messages in sorted(outcome.topics.items())})
    print("Events:", dict(events), "Records left:", len(outcome.replayed.entities))
    for line, count in outcome.exits.most_common():
        print(f"Exited by itself {count} times: {line}")
    for name, cases in outcome.findings.items():
        print(f"FAILED: {len(cases):,} {name}, such as {cases[0]}")
    if not outcome.findings:
        print("The checker found nothing wrong.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("operations", "faults", "workers", "shards", "brokers", "seed"):
        parser.add_argument(f"--{name}", type=int, default=getattr(Plan, name))
    parser.add_argument("--patience-seconds", type=float, default=Plan.patience_seconds)
    parser.add_argument("--session-seconds", type=float, default=Plan.session_seconds)
    parser.add_argument("--kinds", nargs="+", choices=FAULTS, default=Plan.kinds)
    parser.add_argument("--without", nargs="+", choices=SAFEGUARDS, default=())
    plan = Plan(**vars(parser.parse_args()))
    if plan.brokers < 3 and "broker-loss" in plan.kinds and plan.kinds != Plan.kinds:
        parser.error("broker-loss needs --brokers 3")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("benchmarks").setLevel(logging.INFO)
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    directory = Path(tempfile.mkdtemp(prefix="stream-er-faults-"))
    print(f"Logs and stores are in {directory}, and stay there if the run fails.", flush=True)
    report(plan, outcome := run(plan, directory))
    if outcome.findings:
        sys.exit(1)
    shutil.rmtree(directory)


if __name__ == "__main__":
    main()
