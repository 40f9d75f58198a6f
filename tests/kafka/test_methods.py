"""One worker takes up each method in turn, as the retrainer publishes it."""

import json

from stream_er.matching import Model
from stream_er.records import RecordKey
from stream_er_agents.messages.chunks import Assembler
from tests.kafka.harness import copy_of

# The settings, and then the projections' vector and width.
METHODS = [
    ("ensemble", "fasttext", {"family": "sign_projection"}, ("grams", None)),
    (
        "trees",
        "siamese",
        {"family": "bucketed_projection", "vector": "embedding"},
        ("embedding", 2),
    ),
    ("trees", "fasttext", {}, None),
]


def last_published(service):
    assembler = Assembler("the model", lambda offset, error: None)
    bundles = [assembler.add(message) for message in service.messages(service.topics.models)]
    return Model.from_bytes(bundles[-1])


def test_a_worker_switches_through_the_methods_without_a_restart(torch, service, records):
    service.worker()
    service.send_records(records[:1500])
    service.settle()
    for turn, (classifier, encoder, blocking, hashing) in enumerate(METHODS):
        assert "Published model" in service.run(
            "retrainer",
            "--once",
            training__classifier=classifier,
            training__encoder=encoder,
            training__blocking=json.dumps(blocking),
        )
        model = last_published(service)
        assert bool(model.classifier.ensemble) == (classifier == "ensemble")
        assert bool(model.encoder.siamese) == (encoder == "siamese")
        projections = model.bands.projections
        assert (projections and (projections.vector, projections.width)) == hashing
        service.until(lambda version=model.version: version in service.switched_models())

        copy = copy_of(records[turn], f"copy-{turn}")
        service.send_records([copy])
        service.settle()
        entities = service.entities()
        assert entities[copy.key] == entities[records[turn].key]
        assert {
            match["model"]
            for match in service.values(service.topics.matches)
            if copy.key in (RecordKey(**match["left"]), RecordKey(**match["right"]))
        } == {model.version}
    assert service.entities() == service.entities_from_events()
    assert service.values(service.topics.dead_letters) == []
