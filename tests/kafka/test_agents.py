"""The agents in a real Faust app. They take batches from channels, so no broker is needed."""

import asyncio
from contextlib import ExitStack

import pytest
from prometheus_client import REGISTRY

from stream_er.engine import Engine
from stream_er.engine.log import Delete, Put, Rematch, Switch
from stream_er.matching.matcher import Matcher
from stream_er.records import Record, Rules
from stream_er.settings import Settings
from stream_er.settings.kafka import KafkaSettings
from stream_er.storage import Store
from stream_er_agents.agents.app import AgentApp
from stream_er_agents.agents.pipeline import AgentPipeline
from stream_er_agents.concurrency import WorkThread
from stream_er_agents.errors import SupersededError


def apply_through_agents(directory, batches):
    async def run(engine, store_thread, *threads):
        app, events = AgentApp(KafkaSettings(), directory), []
        pipeline = engine.pipeline = AgentPipeline(app, *threads)

        async def apply():
            for entries in batches:
                pipeline.begin_batch()
                events.extend(await store_thread.run(engine.apply, entries))

        try:
            await app.run(apply(), pipeline.forward_records())
        finally:
            pipeline.close()
        return events

    with Store(directory / "store") as store, ExitStack() as stack:
        threads = [stack.enter_context(WorkThread(name)) for name in ("store", "embed", "tables")]
        return asyncio.run(run(Engine(store, Settings()), *threads))


def stage_seconds():
    return [
        REGISTRY.get_sample_value("stream_er_stage_cpu_seconds_total", {"stage": stage}) or 0
        for stage in ("embed", "probe", "score")
    ]


def test_the_agents_give_the_events_of_the_engine_alone(tmp_path, records, monkeypatch):
    monkeypatch.setattr("stream_er.engine.generation._PART", 70)  # so that the stages overlap
    puts = list(map(Put, records[:1000]))
    update = Put(Record(records[3].key, records[4].values))
    batches = [
        puts[:1],
        [*puts[1:500], update, *puts[500:505], Delete(records[7].key), *puts[505:900]],
        [Switch(rules=Rules(link_only=True)), Rematch(400), *puts[900:], Rematch(1000)],
    ]
    with Store(tmp_path / "alone") as store:
        expected = Engine(store, Settings()).apply(entry for batch in batches for entry in batch)

    before = stage_seconds()
    assert apply_through_agents(tmp_path, batches) == expected
    assert all(now > then for now, then in zip(stage_seconds(), before, strict=True))


@pytest.mark.parametrize("stage", ["embed", "probe", "score_candidates"])
def test_a_failed_stage_is_raised_and_not_logged(tmp_path, records, monkeypatch, caplog, stage):
    def fail(*_):
        raise ValueError("Ada Byron")

    monkeypatch.setattr(Matcher, stage, fail)
    with pytest.raises(ValueError, match="Ada Byron"):
        apply_through_agents(tmp_path, [[Put(records[0])]])
    assert "Ada Byron" not in caplog.text


def test_a_batch_that_cancels_itself_does_not_pass_for_done(tmp_path):
    read = []

    async def numbers():
        for number in range(5):
            read.append(number)
            yield number

    async def cancel_at_two(batches):
        async for number in batches:
            if number == 2:
                raise asyncio.CancelledError

    async def run():
        app = AgentApp(KafkaSettings(), tmp_path)
        await app.run(app.agent(cancel_at_two).feed(numbers()))

    with pytest.raises(SupersededError):
        asyncio.run(run())
    assert read == [0, 1, 2]


@pytest.mark.parametrize(("seconds", "runs"), [(3600, 1), (0.01, 3)])
def test_a_timer_runs_at_the_start_and_until_it_fails(tmp_path, seconds, runs):
    done = []

    async def work():
        done.append(None)
        if len(done) == runs:
            raise OSError("the disk is full")

    async def run():
        app = AgentApp(KafkaSettings(), tmp_path)
        app.timer(seconds, work)
        await app.run()

    with pytest.raises(OSError, match="disk is full"):
        asyncio.run(run())
    assert len(done) == runs
