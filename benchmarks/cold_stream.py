"""A cold stream through Kafka, with the retrainer running, against `resolve` on the same set.

Usage: python -m benchmarks.cold_stream DATA_FOLDER SET [SET ...]
"""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.accuracy import held_out, learning_curve, quality_of, starter_settings
from scripts import broker
from stream_er import Deduplicator
from stream_er.evaluation.labelled import LabelledSet, read_labelled_set
from stream_er.evaluation.pairwise import pairwise_quality
from stream_er.records import Judgement
from stream_er.settings import Settings
from tests.kafka.harness import Command, Service

PARTS, PAUSE_SECONDS = 20, 1.5


def in_a_file(
    target: LabelledSet, settings: Settings, answers: int
) -> tuple[float, list[Judgement]]:
    with tempfile.TemporaryDirectory() as folder:
        with Deduplicator(folder, settings) as store:
            store.add(target.records, rules=target.rules)
        if answers:
            learning_curve(Path(folder), settings, target, answers)
        with Deduplicator(folder, settings) as store:
            return quality_of(store, target).f1, store.judgements()


def stream(
    service: Service, target: LabelledSet, starter: str | None, judgements: list[Judgement]
) -> tuple[float, int]:
    """The final F1, and how many models the retrainer got promoted on the way."""
    service.worker(
        **({"model__starter": starter} if starter else {}),
        rules__link_only=str(target.rules.link_only).lower(),
        rules__unique_sources=",".join(target.rules.unique_sources),
    )
    retrainer = service.start("retrainer", kafka__retrain_seconds=1)
    size = -(-len(target.records) // PARTS)
    for start in range(0, len(target.records), size):
        service.send_records(target.records[start : start + size])
        time.sleep(PAUSE_SECONDS)
    service.settle()
    for judgement in judgements:
        service.label(judgement.left, judgement.right, judgement.label)
    service.settle()
    wait_until_idle(service, retrainer)
    found = service.entities()
    quality = pairwise_quality(target, [found[record.key] for record in target.records])
    return quality.f1, retrainer.output.count("Published model")


def wait_until_idle(service: Service, retrainer: Command) -> None:
    time.sleep(3)  # for the retrainer to look at the last records
    service.until(lambda: "No retraining is due" in retrainer.output.splitlines()[-1])
    version = retrainer.output.rpartition("Published model ")[2].split(":")[0]
    service.until(lambda: version in service.switched_models())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder of labelled sets")
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--starters", type=Path, help="keep the refitted starters here")
    parser.add_argument("--answers", type=int, default=0, help="give both the file's answers")
    options = parser.parse_args()
    sets = [read_labelled_set(path.parent) for path in sorted(options.data.glob("*/truth.csv"))]
    print(f"{'set':20}{'resolve':>8}{'stream':>8}{'models':>8}")
    with tempfile.TemporaryDirectory() as scratch, broker.temporary() as address:
        for target in (labelled for labelled in sets if labelled.name in options.sets):
            without = held_out(target, sets, "family")
            settings = starter_settings(without, (options.starters or Path(scratch)).resolve())
            (directory := Path(scratch, target.name)).mkdir()
            in_batch, judgements = in_a_file(target, settings, options.answers)
            with closing(Service(address, directory)) as service:
                f1, models = stream(service, target, settings.model.starter, judgements)
            print(f"{target.name:20}{in_batch:8.3f}{f1:8.3f}{models:8}", flush=True)


if __name__ == "__main__":
    main()
