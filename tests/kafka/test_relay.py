"""A worker without the resolver passes HTTP requests on, and none of them enters Kafka."""

import json

import msgspec
import pytest
from yarl import URL

from stream_er.settings.sections import WebSettings
from stream_er_agents.kafka.status import last_checkpoint
from stream_er_agents.messages import chunks
from stream_er_agents.messages.checkpoint import ConsoleAddress
from stream_er_agents.web.addresses import advertise, is_trusted, naming
from tests.kafka.test_console import client_of
from tests.web.harness import ADA, TOKEN, key

SIGNED_IN = {"Authorization": f"Bearer {TOKEN}"}


def test_requests_and_commands_reach_the_resolver_and_stay_out_of_kafka(service):
    first, second = (service.worker(name, web__token=TOKEN) for name in ("first", "second"))
    api = client_of(second)
    added = api.send("POST", "/api/records", {"records": [key(n) | ADA for n in "12"]}, SIGNED_IN)
    assert added.status == 200 and api.send("GET", "/api/overview").status == 401
    probe = {"record": ADA | {"note": "unsaved-words"}}
    assert len(api.send("POST", "/api/search", probe, SIGNED_IN).json["hits"]) == 2
    for worker in (first, second):
        stray = client_of(worker).send("GET", "/ready", headers=naming("another worker"))
        assert stray.status == 503

    # As release 0.1.0 relayed a request, which needed no token.
    question = {"type": "question", "asker": "x", "number": "1", "method": "DELETE", "body": b""}
    question |= {"path": "/api/records", "query": "source=web&id=1", "content_type": ""}
    [(chunk_key, chunk)] = chunks.split(msgspec.msgpack.encode(question))
    to = [("to", b"resolver " + last_checkpoint(service.cluster).console.worker.encode())]
    service.send(service.topics.to_resolver, chunk, chunk_key, headers=to)

    exported = service.run("export", "--state", "second", "--out", "-", web__token=TOKEN)
    assert "web,1,e1" in exported and "web,2,e1" in exported
    assert service.messages(service.topics.from_resolver) == []
    everything = [m.value or b"" for topic in service.topics for m in service.messages(topic)]
    assert not any(b"unsaved-words" in value or TOKEN.encode() in value for value in everything)

    first.stop()
    service.until(lambda: "records with model" in second.output)
    found = service.run("entity", "--state", "second", "web", "1", web__token=TOKEN)
    assert len(json.loads(found)["records"]) == 2


@pytest.mark.parametrize(
    ("listening_at", "advertised", "host"),
    [
        ("http://127.0.0.1:80", None, "127.0.0.1"),
        ("http://0.0.0.0:80", None, "worker.example"),
        ("http://[::]:80", "2001:db8::1", "2001:db8::1"),
    ],
)
def test_the_advertised_address_is_one_that_others_can_reach(
    monkeypatch, listening_at, advertised, host
):
    monkeypatch.setattr("socket.getfqdn", lambda: "worker.example")
    settings = WebSettings(token=TOKEN, advertised_host=advertised)
    assert URL(advertise("w", URL(listening_at), settings).url).host == host


def test_only_an_address_that_the_token_signed_is_trusted():
    ours, elsewhere = WebSettings(token=TOKEN), URL("http://192.0.2.1:8765")
    signed = advertise("w", URL("http://127.0.0.1:8765"), ours)
    assert is_trusted(signed, ours)
    assert not is_trusted(ConsoleAddress("w", str(elsewhere), signed.signature), ours)
    for other in (WebSettings(), WebSettings(token=TOKEN + "2")):
        assert not is_trusted(advertise("w", elsewhere, other), ours)
    assert not is_trusted(advertise("w", elsewhere, WebSettings()), WebSettings())
