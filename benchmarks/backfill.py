"""History from a file onto one broker, and from a backup onto another. It fails if an id changes.

Run it on Linux, from the repository's root: python -m benchmarks.backfill
"""

import argparse
import resource
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.measuring import cpu_seconds, machine
from benchmarks.speed.people import read_csv, write_csv
from scripts import broker
from stream_er.records import Record, RecordKey
from stream_er.synthetic import people
from stream_er_agents.kafka.status import last_checkpoint
from tests.kafka.harness import Service, copy_of

DUPLICATES = 20  # sent after each seed

Ids = dict[RecordKey, str]


def require(holds: object, claim: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {claim}")
    print(f"  {claim}", flush=True)


@contextmanager
def timed(step: str) -> Iterator[None]:
    """Counts the commands that end within the block."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    yield
    spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"{step}: {spent:.1f} CPU-s", flush=True)


def read_ids(file: Path) -> Ids:
    return {RecordKey(row["source"], row["id"]): row["entity_id"] for row in read_csv(file)}


def kill_a_seed(service: Service, state: str) -> None:
    seeding = service.start("seed", "--state", state)
    service.until(lambda: seeding.process.poll() is not None or service.entities(), pause=1)
    seeding.kill()
    progress = last_checkpoint(service.cluster).seed
    is_part_way = progress and not progress.is_done
    print("seed was killed part of the way" if is_part_way else "seed ended before the kill")


def seed_and_go_on(service: Service, state: str, ids: Ids, originals: list[Record]) -> Ids:
    """Leaves a worker running on `STATE-worker`. Gives the ids, with those of the duplicates."""
    with timed("seed"):
        service.run("seed", "--state", state)
    worker = service.worker(f"{state}-worker", web__port=0, kafka__session_seconds=30)
    print(f"worker, from an empty disk: {cpu_seconds(worker.process.pid):.1f} CPU-s")
    service.settle()
    require(service.entities() == ids, f"the entities topic has all {len(ids):,} ids")
    require(not service.messages(service.topics.matches), "no alert was raised")

    copies = {original.key: copy_of(original, original.key.id, state) for original in originals}
    service.send_records(copies.values())
    service.settle()
    expected = ids | {copy.key: ids[key] for key, copy in copies.items()}
    require(
        service.entities() == service.entities_from_events() == expected,
        f"{len(copies)} new duplicates joined their old entities, and no other id changed",
    )
    alerts = service.values(service.topics.matches)
    named = [{alert["left"]["source"], alert["right"]["source"]} for alert in alerts]
    require(
        len(alerts) >= len(copies) and all(state in sources for sources in named),
        f"each of the {len(alerts)} alerts names a new record",
    )
    service.run("export", "--state", f"{state}-worker", "--out", f"{state}.csv")
    require(read_ids(service.directory / f"{state}.csv") == expected, "the worker exports the same")
    return expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    records = [record for record, _ in people(parser.parse_args().records, 1)]
    blank = dict.fromkeys((column for record in records for column in record.values), "")
    whole = [record for record in records if record.values.keys() == blank.keys()]
    print(machine())

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_csv(folder / "people.csv", [{"id": r.key.id} | blank | r.values for r in records])
        with broker.temporary() as address, closing(Service(address, folder)) as first:
            with timed("resolve"):
                first.run("resolve", "people.csv", "--state", "history", "--out", "entities.csv")
            ids = read_ids(folder / "entities.csv")
            require(len(ids) == len(records), f"the file's {len(records):,} records have ids")
            kill_a_seed(first, "history")
            ids = seed_and_go_on(first, "history", ids, whole[:DUPLICATES])
            with timed("backup"):
                first.run("backup", "--state", "history-worker", "--out", "nightly.backup")

        with broker.temporary() as address, closing(Service(address, folder)) as second:
            with timed("restore, beside a new broker"):
                second.run("restore", "nightly.backup", "--state", "restored")
            seed_and_go_on(second, "restored", ids, whole[-DUPLICATES:])


if __name__ == "__main__":
    main()
