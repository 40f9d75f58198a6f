import logging
import socket
from contextlib import closing, suppress
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
from click.testing import CliRunner

from stream_er.cli import main
from stream_er.engine import Engine
from stream_er.errors import SettingsError
from stream_er.settings.sections import WebSettings
from stream_er.web import connections
from tests.web.harness import ADA, PATIENCE_SECONDS, TOKEN, key, served

RECORDS = {"records": [key("1") | ADA]}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_only_loopback_needs_no_token(host):
    with pytest.raises(SettingsError, match="needs a token"):
        WebSettings(host=host)
    assert WebSettings(host=host, token=TOKEN).host == host


def test_the_command_refuses_another_address_before_it_opens_anything(tmp_path, monkeypatch):
    monkeypatch.setattr("stream_er.storage.Store", None)  # so that no failure here could listen
    result = CliRunner().invoke(main, ["serve", "--state", str(tmp_path), "--host", "0.0.0.0"])
    assert result.exit_code == 1 and "needs a token" in result.output


def test_a_token_guards_all_but_the_probes_and_the_consoles_files(state):
    with served(state, token=TOKEN) as api:
        for path in ("/api/overview", "/metrics", "/openapi.json"):
            statuses = [
                api.send("GET", path, headers={"Authorization": given}).status
                for given in ("", "Bearer wrong", "Bearer é", f"Basic {TOKEN}", f"Bearer {TOKEN}")
            ]
            assert statuses == [401, 401, 401, 401, 200]
        assert api.send("GET", "/api/alerts").status == 401
        assert api.send("POST", "/api/records", RECORDS).status == 401
        for path in ("/health", "/ready", "/", "/static/main.js"):
            assert api.send("GET", path).status == 200
        assert api.send("GET", "/static/../guards.py").status in (401, 403, 404)


def test_other_sites_are_refused(api):
    for headers, status in (
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "other.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ):
        reply = api.send("POST", "/api/records", RECORDS, headers)
        assert reply.status == status and "Access-Control-Allow-Origin" not in reply.headers
    assert api.send("GET", "/metrics", headers={"Host": "other.example"}).status == 403
    assert api.get("/api/overview")["records"] == 400
    assert api.send("POST", "/api/records", RECORDS, {"Origin": api.url}).status == 200


def test_an_oversized_request_is_refused_unread(state):
    with served(state, max_request_bytes=1024) as api:
        assert api.send("POST", "/api/records", None, {"Content-Length": "9999999"}).status == 413
        with closing(api.connect()) as connection:
            chunks = iter([b" " * 2048])  # sent with no length
            connection.request("POST", "/api/search", chunks, {"Content-Type": "application/json"})
            assert connection.getresponse().status == 413


STALLS = [
    b"",
    b"GET /health HTTP/1.1\r\nHo",
    b"POST /api/search HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{",
    b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n",  # and no second request
]


def stall(api, sent):
    client = socket.create_connection(("127.0.0.1", urlsplit(api.url).port), PATIENCE_SECONDS)
    client.sendall(sent)
    return client


def wait_until_closed(client):
    with client, suppress(ConnectionResetError):
        while client.recv(4096):
            pass


def test_stalled_clients_are_timed_out_quietly_and_a_live_feed_is_not(api, monkeypatch, caplog):
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 0.5)
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0.5)
    with urlopen(f"{api.url}/api/alerts", timeout=PATIENCE_SECONDS) as feed:
        for client in [stall(api, sent) for sent in STALLS]:
            wait_until_closed(client)
        monkeypatch.undo()
        api.add(ADA, "1", "2")
        assert any(line.startswith(b"data:") for line in feed)
    assert not caplog.records


def test_the_oldest_connections_make_room_for_new_ones(state, monkeypatch):
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 10 * PATIENCE_SECONDS)
    with served(state, max_connections=8) as api:
        for sent in (STALLS[1], b"GET /api/alerts HTTP/1.1\r\nHost: localhost\r\n\r\n"):
            clients = [stall(api, sent) for _ in range(30)]
            assert api.get("/health") == {"status": "ok"}
            for client in clients[:10]:
                wait_until_closed(client)
            for client in clients[10:]:
                client.close()


def test_a_failed_write_is_undone_and_logs_no_values(api, caplog, monkeypatch):
    def fail(engine, count=0):
        raise ValueError(ADA["surname"])

    caplog.set_level(logging.DEBUG)
    with monkeypatch.context() as patch:
        patch.setattr(Engine, "_catch_up", fail)
        reply = api.send("POST", "/api/records", RECORDS)
    with closing(api.connect()) as connection:
        connection.connect()
        connection.sock.sendall(f"not HTTP {ADA['surname']}\r\n\r\n".encode())
        assert b" 400 " in connection.sock.recv(20, socket.MSG_WAITALL)

    assert reply.status == 500 and "ValueError" in caplog.text
    assert ADA["surname"] not in caplog.text + reply.body.decode()
    assert api.get("/api/overview")["records"] == 400
