"""When the retrainer trains. What it learns is in test_end_to_end.py."""

from dataclasses import replace

import msgspec
import pytest

from stream_er.errors import SettingsError
from stream_er.records import RecordKey
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.training import requirements, retrain
from stream_er_agents import retrainer
from stream_er_agents.kafka.changelog import Replica


def test_it_waits_for_a_worker(service):
    assert "no records yet" in service.run("retrainer", "--once")
    assert service.messages(service.topics.models) == []


def test_a_missing_pytorch_is_named_at_the_start(service, monkeypatch):
    monkeypatch.setattr(requirements, "find_spec", lambda name: None)
    siamese = {"training": {"encoder": "siamese"}, "kafka": service.settings.kafka}
    with pytest.raises(SettingsError, match="needs PyTorch"):
        retrainer.run_retrainer(msgspec.convert(siamese, Settings), service.directory, once=True)


def test_a_declined_model_is_not_trained_again_on_the_same_labels(service, records, monkeypatch):
    trained_on = []

    def decline(store, settings, judgements, current):
        trained_on.append([judgement.label for judgement in judgements])
        proposal = retrain(store, settings, judgements, current)
        return replace(proposal, promoted=False, reason="no better")

    monkeypatch.setattr(retrainer, "retrain", decline)
    worker = service.worker()
    service.send_records(records[:10])
    service.settle()
    first, second = records[0].key, records[1].key

    with Store(service.directory / "retrainer") as store:
        subject = retrainer.Retrainer(
            service.settings, service.cluster, Replica(store, service.cluster)
        )
        service.send(service.topics.labels, b"not a label")
        service.label(first, RecordKey("crm", "unknown"), "match")  # the worker refuses it
        service.settle()
        assert subject.check() == "No retraining is due"
        worker.stop()  # from here on, labels come from the topic alone
        service.label(first, second, "match")
        service.label(second, first, "distinct")
        assert subject.check() == "Kept the present model: no better"
        assert subject.check() == "No retraining is due"
        service.label(first, second, "match")
        subject.check()
        service.label(first, second, None)
        assert subject.check() == "No retraining is due"

    assert trained_on == [["distinct"], ["match"]]
    assert service.messages(service.topics.models) == []


def test_the_first_answer_in_a_small_store_gives_a_model(service, records):
    service.worker()
    service.send_records(records[:30])
    service.settle()
    service.label(records[0].key, records[1].key, "distinct")
    service.settle()
    assert "Published model 1-" in service.run("retrainer", "--once")
    service.until(service.switched_models)
