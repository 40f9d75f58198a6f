"""The rows that need no broker."""

import json
from itertools import islice
from pathlib import Path

from benchmarks.measuring import percentile, stream_er
from benchmarks.speed import people
from benchmarks.speed.bench import Bench
from benchmarks.speed.jobs import ask, median_round
from benchmarks.speed.report import rate, side

_DEDUPE_LEARNS_FROM = 2500


def file(bench: Bench) -> None:
    """A file of {file:,} records to entities, training included"""
    count, targets = bench.options.file, bench.targets
    folder, ours = bench.people(count), bench.resolved(count)
    f1 = _f1(bench, count)
    side("stream-er", rate(count, ours.cost), ours.cost, {"F1": f1})
    targets.at_least("file: F1", f1, 0.97)
    if bench.options.peers:
        splink = bench.ask_peer("splink", "resolve", folder)
        side("Splink", rate(count, splink.cost), splink.cost, splink.quality)
        targets.at_least("file: speed, times Splink's", splink.cost.cpu / ours.cost.cpu, 1, 2)
        memory = ours.cost.peak_bytes / splink.cost.peak_bytes
        targets.at_most("file: peak memory, as a share of Splink's", memory, 0.5)


def batches(bench: Bench) -> None:
    """Batches that bring a store up to {store:,} records"""
    folder = bench.people(bench.options.store)
    count = people.BATCHES * people.batch_size(bench.options.store)
    ours = ask("library_jobs", "batches", folder, bench.partial_store)
    side("stream-er", rate(count, ours.cost), ours.cost, ours.quality)
    if bench.options.peers:
        splink = bench.ask_peer("splink", "batches", folder)
        side("Splink", rate(count, splink.cost), splink.cost, splink.quality)
        speed = splink.cost.cpu / ours.cost.cpu
        bench.targets.at_least("batches: speed, times Splink's", speed, 3, 6)


def changes(bench: Bench) -> None:
    """Batches of updates and of deletes, beside new records, in that store"""
    ours = ask("library_jobs", "changes", bench.people(bench.options.store), bench.partial_store)
    side("stream-er", "CPU-µs for one of each kind", ours.cost, ours.quality)
    for kind in ("update", "delete"):
        share = ours.quality["new"] / ours.quality[kind]
        bench.targets.at_least(
            f"changes: {kind}s, as a share of new records' rate", share, 1 / 3, 0.5
        )


def search(bench: Bench) -> None:
    """A search for one record, in that store before its batches"""
    folder = bench.people(bench.options.store)
    ours, peers = ask("library_jobs", "search", folder, bench.partial_store), {}
    if bench.options.peers:
        peers["dedupe"] = bench.ask_peer("dedupe", "search", folder, _dedupe_model(bench))
        peers["Splink"] = bench.ask_peer("splink", "search", folder)
        faster = min(percentile(peer.seconds, 50) for peer in peers.values())
        lead = faster / percentile(ours.seconds, 99)
        bench.targets.at_least("search: the faster peer's median over our p99", lead, 20, 50)
    for name, result in {"stream-er": ours, **peers}.items():
        median, p99 = (1000 * percentile(result.seconds, percent) for percent in (50, 99))
        side(name, f"median {median:.2f} ms, p99 {p99:.2f} ms", result.cost, result.quality)


def recall(bench: Bench) -> None:
    """Blocking recall among {file:,} records"""
    count = bench.options.file
    ours = ask("library_jobs", "recall", bench.people(count), bench.resolved(count).state)
    side("stream-er", f"{ours.quality['recall']:.4f}", ours.cost)
    bench.targets.at_least("recall: of blocking", ours.quality["recall"], 0.98)


def restart(bench: Bench) -> None:
    """From starting `search` on a store of {file:,} records until its answer"""
    count = bench.options.file
    rows = people.read_csv(bench.people(count) / "records.csv")
    row = next(row for row in rows if all(row.values()))
    values = (f"{column}={value}" for column, value in row.items() if column != "id")
    ours = stream_er("search", *values, "--state", bench.resolved(count).state)
    if not json.loads(ours.output):
        raise RuntimeError(f"the restarted store did not find its record {row['id']}")
    side("stream-er", f"{ours.first_output_seconds:.2f} s", ours.cost)
    bench.targets.at_most("restart: seconds until the first answer", ours.first_output_seconds, 10)
    bench.targets.at_most("restart: CPU-seconds", ours.cost.cpu, 2)


def start(bench: Bench) -> None:
    """`--help`, and a file of 100 rows: the median of three runs"""
    rows = islice(people.read_csv(bench.people(bench.options.store) / "records.csv"), 100)
    small = people.write_csv(bench.scratch / "small.csv", list(rows))
    for name, call, limit in (
        ("--help", lambda: stream_er("--help"), 0.3),
        ("100 rows", lambda: bench.resolve(small), 3),
    ):
        cost = median_round([call().cost for _ in range(3)])
        side(name, f"{cost.wall:.2f} s", cost)
        bench.targets.at_most(f"start: seconds for {name}", cost.wall, limit)


def growth(bench: Bench) -> None:
    """Time and memory per record, from {growth[0]:,} to {growth[1]:,} records"""
    each = []
    for count in bench.options.growth:
        cost = bench.resolved(count).cost
        each.append((cost.cpu / count, cost.peak_bytes / count))
        figure = f"{1e6 * each[-1][0]:.1f} CPU-µs, {each[-1][1]:,.0f} bytes"
        side(f"{count:,}", figure, cost, {"F1": _f1(bench, count)})
    (cpu_before, bytes_before), (cpu_after, bytes_after) = each
    bench.targets.at_most("growth: of CPU time per record", cpu_after / cpu_before, 1.5)
    bench.targets.at_most("growth: of peak memory per record", bytes_after / bytes_before, 1)


def _dedupe_model(bench: Bench) -> Path:
    """Learning takes minutes and is not compared, so the model is kept beside its people."""
    folder = bench.people(_DEDUPE_LEARNS_FROM)
    if not (model_file := folder / "dedupe.settings").exists():
        side("dedupe", "learning, once", bench.ask_peer("dedupe", "learn", folder, model_file).cost)
    return model_file


def _f1(bench: Bench, count: int) -> float:
    found = {row["id"]: row["entity_id"] for row in people.read_csv(bench.resolved(count).out)}
    return people.f1_of(found, people.read_truth(bench.people(count)))
