import asyncio
import hmac
import json
import queue
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from stream_er.engine.events import MatchEvent
from stream_er.errors import SettingsError
from stream_er.records import RecordKey
from stream_er.settings.sections import WebSettings
from stream_er.storage.store import FrozenStore, Store
from stream_er.web import activity, webhook
from stream_er.web.alert_queue import AlertQueue
from tests.web.harness import ADA, PATIENCE_SECONDS, key, served, until

SECRET = "a-secret-for-these-tests"


@pytest.fixture
def receiver(monkeypatch):
    """Holds each request until the test gives it a status."""
    monkeypatch.setattr(webhook, "FIRST_PAUSE_SECONDS", 0.01)
    requests, statuses = queue.Queue(), queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.put((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(statuses.get(timeout=PATIENCE_SECONDS))
            self.end_headers()

    def answer(status):
        request = requests.get(timeout=PATIENCE_SECONDS)
        statuses.put(status)
        return request

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/", answer
        server.shutdown()


def test_alerts_are_signed_retried_and_at_last_dropped_without_blocking(state, receiver, caplog):
    url, answer = receiver
    with served(state, webhook_url=url, webhook_secret=SECRET, webhook_attempts=2) as api:
        api.add(ADA, "1", "2")
        # The receiver has answered nothing yet.
        assert api.send("DELETE", "/api/records?source=web&id=2").status == 200
        (_, dropped), (_, again), (_, failed), (headers, body) = map(answer, (500, 503, 500, 204))

    assert dropped == again != failed == body
    assert "dropped 1 alerts: status 503" in caplog.text
    (alert,) = json.loads(body)["alerts"]
    assert (alert["left"], alert["right"], alert["retracted"]) == (key("1"), key("2"), True)
    parts = dict(part.split("=") for part in headers["Stream-ER-Signature"].split(","))
    signed = parts["t"].encode() + b"." + body
    assert parts["v1"] == hmac.new(SECRET.encode(), signed, "sha256").hexdigest()


def test_alerts_outlast_a_restart_and_are_sent_through_a_proxy(state, receiver, monkeypatch):
    proxy, answer = receiver
    with socket.socket() as closed:  # bound, so that nothing else listens there
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        web = {"webhook_url": url, "webhook_secret": SECRET}
        with served(state, **web) as api:
            api.add(ADA, "1", "2")
            until(lambda: b"webhook_failures_total 0" not in api.send("GET", "/metrics").body)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy)
        with served(state, **web):
            headers, body = answer(204)
            until(lambda: not queued(state))
    assert f"http://{headers['Host']}/" == url
    assert [alert["right"] for alert in json.loads(body)["alerts"]] == [key("2")]


def test_old_alerts_expire_and_none_stays_without_a_webhook(state, receiver, caplog, monkeypatch):
    url, answer = receiver
    pair = RecordKey("a", "1"), RecordKey("a", "2")

    def leave_alert(event_id, at):
        with Store(state) as store, monkeypatch.context() as patch:
            patch.setattr("time.time", lambda: at)
            AlertQueue(store, is_used=True).stage([MatchEvent(event_id, *pair, 1, "0-0", False)])
            store.commit()

    leave_alert(1, time.time() - 8 * 86_400)
    leave_alert(2, time.time() - 6 * 86_400)
    with served(state, webhook_url=url, webhook_secret=SECRET):
        assert [alert["event_id"] for alert in json.loads(answer(200)[1])["alerts"]] == [2]
    assert "dropped 1 alerts: they are older" in caplog.text
    leave_alert(3, time.time())
    with served(state):
        assert not queued(state)


def queued(state):
    with FrozenStore(state) as store:
        return AlertQueue(store, is_used=True).after(0, 1)


def test_a_webhook_needs_a_secret():
    with pytest.raises(SettingsError, match="webhook_secret"):
        WebSettings(webhook_url="http://127.0.0.1/")


def test_a_slow_reader_is_told_what_it_missed(monkeypatch):
    monkeypatch.setattr(activity, "_KEPT_ALERTS", 3)
    recent, pair = activity.Activity(), (RecordKey("a", "1"), RecordKey("a", "2"))
    recent.add([MatchEvent(number, *pair, 0.9, "0-0", False) for number in range(1, 6)])
    missed, alerts = asyncio.run(recent.alerts_from(0, 2))
    assert (missed, [alert.event_id for alert in alerts]) == (2, [3, 4])
