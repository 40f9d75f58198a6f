"""The log topic through one engine, with no fault and no other process."""

from stream_er.engine import Engine
from stream_er.engine.sharding import Shards
from stream_er.storage import Store
from stream_er_agents.messages.chunks import Assembler
from stream_er_agents.messages.frames import decode_frame
from stream_er_agents.messages.outputs import Outputs


def logged_entries(service):
    assembler, positions, term = Assembler("a frame", lambda offset, error: None), {}, 0
    payloads = map(assembler.add, service.messages(service.topics.log))
    for frame in map(decode_frame, filter(None, payloads)):
        if frame.term >= term:
            term = frame.term
            yield from frame.controls
            for span in frame.spans:
                if span.start <= (position := positions.get(span.stream, 0)):
                    positions[span.stream] = max(position, span.end)
                    yield from (entry for entry in span.entries if entry.origin[1] >= position)


def assert_outputs_equal_a_replay(service, shards):
    outputs, topics = Outputs(service.topics), service.topics
    with Store(service.directory / "replay") as store:
        engine = Engine(store, service.settings, Shards.local(shards) if shards > 1 else None)
        for event in engine.apply(logged_entries(service)):
            outputs.add_event(event)
    assert outputs.by_topic[topics.matches]
    for topic in (topics.events, topics.matches, topics.review, topics.entities):
        assert [(item.key, item.value) for item in service.messages(topic)] == outputs.by_topic[
            topic
        ]
