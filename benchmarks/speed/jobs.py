"""A job is measured in a process of its own, which prints its result as one line of JSON."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchmarks.measuring import Cost, run


@dataclass
class Result:
    cost: Cost
    quality: dict[str, float]  # by name, so that speed is never read without it
    seconds: list[float] = field(default_factory=list)  # of each call


def ask(module: str, job: str, *paths: Path, python: str | Path = sys.executable) -> Result:
    output = run(f"benchmarks.speed.{module}", job, *paths, python=python).output
    result = json.loads(output.splitlines()[-1])
    return Result(**result | {"cost": Cost(**result["cost"])})


def answer(*jobs: Callable[..., Result]) -> None:
    name, *paths = sys.argv[1:]
    job = {job.__name__: job for job in jobs}[name]
    print(json.dumps(asdict(job(*map(Path, paths)))))


def median_round(costs: list[Cost]) -> Cost:
    return sorted(costs, key=lambda cost: cost.cpu)[len(costs) // 2]
