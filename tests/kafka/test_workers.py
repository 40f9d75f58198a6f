"""Several workers, which come, go, crash and hang."""

import re
import shutil
import signal
from urllib.request import urlopen

from stream_er.engine.log import Expire
from stream_er.engine.sharding.protocol import Request, Run
from stream_er.records import Record
from stream_er_agents.messages import chunks
from stream_er_agents.messages.checkpoint import CHECKPOINT_KEY, Checkpoint
from stream_er_agents.messages.frames import Frame, encode_frame
from stream_er_agents.messages.rpc import decode_rpc, encode_rpc
from tests.kafka.harness import PATIENCE_SECONDS, copy_of
from tests.kafka.replaying import assert_outputs_equal_a_replay
from tests.kafka.test_console import client_of
from tests.kafka.test_recovery import assert_holds_exactly
from tests.web.harness import ADA, key

SHARDS = {"kafka__shards": 4}


def shard_counts(*workers):
    return sorted(sum("shard" in duty for duty in worker.duties) for worker in workers)


def held_records(*workers):
    pages = b"".join(client_of(worker).send("GET", "/metrics").body for worker in workers)
    return [float(count) for count in re.findall(rb"stream_er_shard_records\{.*\} (.*)", pages)]


def test_three_workers_share_four_shards_through_faults(service, records):
    first = service.worker("first", **SHARDS)
    service.send_records(records[:500])
    second, third = (service.worker(name, **SHARDS) for name in ("second", "third"))
    service.until(lambda: shard_counts(first, second, third) == [1, 1, 2])
    assert (first.duties[0], second.duties[0]) == ("resolver", "standby")

    # Every record's copy arrives at the same moment, on whichever partition.
    twins = [
        item for record in records[500:600] for item in (record, copy_of(record, f"{record.key}'"))
    ]
    service.send_records(twins)
    service.settle()
    entities = service.entities()
    assert all(
        entities[a.key] == entities[b.key] for a, b in zip(twins[::2], twins[1::2], strict=True)
    )
    held = held_records(first, second, third)
    assert sum(held) == 700 and len(held) == 4 and max(held) < 700 * 0.35

    api = client_of(third)
    hits = api.post("/api/search", record=twins[0].values)["hits"]
    assert hits[0]["entity_id"] == entities[twins[0].key]
    assert api.entity({"source": twins[0].key.source, "id": twins[0].key.id})["size"] >= 2
    assert twins[1].key.id in api.find(" ".join(twins[0].values.values()))
    assert api.send("GET", "/api/nothing").status == 404

    other = service.start("worker", "--state", "other", kafka__shards=2)
    third.kill()
    shutil.rmtree(service.directory / "third")
    service.send_records(Record(item.key, item.values | {"note": "new"}) for item in records[:100])
    for record in records[100:150]:
        service.delete(record.key)
    third = service.worker("third", **SHARDS)
    assert other.wait() == 1 and "other workers have another count" in other.output

    service.send_records(records[600:1500])
    first.kill()
    service.until(lambda: "resolver" in second.duties and shard_counts(second, third) == [2, 2])
    service.send_records(records[1500:2000])
    second.stop()
    kept = [*records[:100], *records[150:2000], *twins]
    assert_holds_exactly(service, kept)
    assert third.duties == ["resolver", "shard 0", "shard 1", "shard 2", "shard 3"]
    assert_outputs_equal_a_replay(service, 4)
    third.stop()
    assert not any("Traceback" in command.output for command in service.commands)

    # The store does not depend on the count, so it changes with a restart.
    service.worker("first", kafka__shards=2)
    copy = copy_of(records[200], "copy")
    service.send_records([copy])
    assert_holds_exactly(service, [*kept, copy])
    assert service.entities()[copy.key] == service.entities()[records[200].key]


def test_a_standby_takes_over_from_a_hung_worker_which_then_writes_nothing(service, records):
    first, second = service.worker("first"), service.worker("second")
    assert (first.duties, second.duties) == (["resolver"], ["standby"])
    api = client_of(second)
    with urlopen(f"{api.url}/api/alerts", timeout=PATIENCE_SECONDS) as feed:
        service.send_records(records[:100])
        service.settle()
        api.add(ADA, "1", "2")
        assert any(b'"source":"web","id":"2"' in line for line in feed)

    service.send_records(records[100:1000])
    first.process.send_signal(signal.SIGSTOP)
    service.until(lambda: "records with model" in second.output)
    assert api.entity(key("1"))["size"] == 2  # on the port that its relay had
    [(chunk_key, chunk)] = chunks.split(
        encode_frame(Frame("stale", controls=[Expire(2e10)], term=1))
    )
    service.send(service.topics.log, chunk, chunk_key)
    service.send_records(records[1000:2000])
    first.process.send_signal(signal.SIGCONT)
    service.until(lambda: "Serving beside" in first.output)
    assert "Joining again" in first.output
    service.settle()
    assert len(service.entities()) == 2002
    assert_outputs_equal_a_replay(service, 1)
    for worker in (first, second):
        worker.stop()
        assert "Traceback" not in worker.output


def test_shards_hear_only_committed_terms_and_a_later_one_ends_the_resolver(service, records):
    """Either way they would ignore the resolver, which would then wait for ever."""
    worker = service.worker(kafka__shards=2)
    requests = service.messages(service.topics.from_resolver)
    term = decode_rpc(requests[-1].value).term
    begun = next(m for m in service.messages(service.topics.changelog) if m.key == CHECKPOINT_KEY)
    assert Checkpoint.decode(begun.value).term == term
    assert begun.timestamp <= requests[0].timestamp

    later = Request(term + 1, call=1, generation=1, kept=[], work=Run({}, b"", b""))
    [(chunk_key, chunk)] = chunks.split(encode_rpc(later))
    service.send(service.topics.from_resolver, chunk, chunk_key, headers=[("to", b"shard-0")])
    service.send_records(records[:50])
    assert_holds_exactly(service, records[:50])
    assert "a later resolver has called the shards" in worker.output
