"""One worker takes up each method in turn, as the retrainer publishes it."""

import json

from stream_er.models import Model
from stream_er.records import RecordKey
from stream_er_agents.messages.chunks import Assembler
from tests.kafka.harness import copy_of

# The settings, and then whether the model has an ensemble, and its projections' vector and width.
METHODS = [
    ("ensemble", {"family": "sign_projection"}, (True, "grams", None)),
    ("trees", {"family": "bucketed_projection", "vector": "embedding"}, (False, "embedding", 2.0)),
    ("trees", {}, (False,)),
]


def last_published(service):
    assembler = Assembler("the model", lambda offset, error: None)
    bundles = [assembler.add(message) for message in service.messages(service.topics.models)]
    return Model.from_bytes(bundles[-1])


def test_a_worker_switches_through_the_methods_without_a_restart(service, records):
    service.worker()
    service.send_records(records[:1500])
    service.settle()
    for turn, (classifier, blocking, expected) in enumerate(METHODS):
        settings = {"training__classifier": classifier, "training__blocking": json.dumps(blocking)}
        assert "Published model" in service.run("retrainer", "--once", **settings)
        model = last_published(service)
        projections = model.bands.projections
        hashing = (projections.vector, projections.width) if projections else ()
        assert (bool(model.classifier.ensemble), *hashing) == expected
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
