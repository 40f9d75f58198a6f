"""TLS and SASL against a real broker, what a mistake is told, and where secrets must not go."""

import base64
import json
import logging
import ssl
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from kafka import KafkaAdminClient
from kafka.admin import UserScramCredentialUpsertion

from scripts import broker
from stream_er.errors import SettingsError, StreamErError
from stream_er.settings import load_settings
from stream_er.settings.kafka import KafkaSettings
from stream_er.settings.security import SecuritySettings
from stream_er_agents.errors import RegistryError
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.sources.registry import Registry
from tests.kafka.harness import Command, Service, environment

PASSWORD, KEY_PASSWORD = "quince-marmalade-71", "heron-lighthouse-38"
LOGIN = {"username": "ada", "password": PASSWORD}
LISTENERS = {
    "PLAINTEXT": "PLAINTEXT",  # for the test's own reading
    "TLS": "SSL",
    "MUTUAL": "SSL",
    "LOGIN": "SASL_SSL",
    "OPENLOGIN": "SASL_PLAINTEXT",
    "CONTROLLER": "PLAINTEXT",
}


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def files(authority, tmp_path_factory):
    """The broker's certificate names 127.0.0.1, and not localhost."""
    folder, client = tmp_path_factory.mktemp("certificates"), authority.issue_cert("client")

    def key_of(leaf, encryption):
        key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None)
        pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        return key.private_bytes(pem, pkcs8, encryption)

    server = authority.issue_cert(broker.HOST)
    contents = {
        "ca": authority.cert_pem.bytes(),
        "broker": key_of(server, serialization.NoEncryption()) + server.cert_chain_pems[0].bytes(),
        "client": client.cert_chain_pems[0].bytes(),
        "key": key_of(client, serialization.BestAvailableEncryption(KEY_PASSWORD.encode())),
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return {name: str(folder / name) for name in contents}


@pytest.fixture(scope="module")
def addresses(brokers, files, tmp_path_factory):  # `brokers` checks that one can run here
    ports = {name: broker.free_port() for name in LISTENERS}
    addresses = {name: f"{broker.HOST}:{port}" for name, port in ports.items()}
    listeners = [f"{name}://{address}" for name, address in addresses.items()]
    plain = (
        f'org.apache.kafka.common.security.plain.PlainLoginModule required user_ada="{PASSWORD}";'
    )
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    properties = {
        "listeners": ",".join(listeners),
        "advertised.listeners": ",".join(listeners[:-1]),
        "controller.quorum.voters": f"1@{addresses['CONTROLLER']}",
        "listener.security.protocol.map": ",".join(map(":".join, LISTENERS.items())),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": files["broker"],
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": files["ca"],
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.login.ssl.client.auth": "requested",
        "listener.name.login.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.login.plain.sasl.jaas.config": plain,
        "listener.name.login.scram-sha-512.sasl.jaas.config": scram,
        "listener.name.openlogin.sasl.enabled.mechanisms": "SCRAM-SHA-256",
        "listener.name.openlogin.scram-sha-256.sasl.jaas.config": scram,
    }
    kafka = broker.start(tmp_path_factory.mktemp("broker"), ports["PLAINTEXT"], properties)
    try:
        with closing(KafkaAdminClient(bootstrap_servers=addresses["PLAINTEXT"])) as admin:
            for mechanism in ("SCRAM-SHA-256", "SCRAM-SHA-512"):
                user = UserScramCredentialUpsertion("ada", mechanism, PASSWORD)
                admin.alter_user_scram_credentials([user])
        yield addresses
    finally:
        kafka.kill()
        kafka.wait()


@pytest.fixture
def ways(files):
    trust = {"protocol": "ssl", "ca_file": files["ca"]}
    own = {"certificate_file": files["client"], "key_file": files["key"]}
    own["key_password"] = KEY_PASSWORD
    return {
        "plaintext": {},
        "tls": trust,
        "mutual": trust | own,
        "plain": trust | LOGIN | {"protocol": "sasl_ssl", "mechanism": "plain"},
        "scram": trust | own | LOGIN | {"protocol": "sasl_ssl"},
        "open scram": LOGIN | {"protocol": "sasl_plaintext", "mechanism": "scram-sha-256"},
    }


def connect(address, security, seconds=60):
    security = SecuritySettings(**security)
    return closing(Cluster(KafkaSettings(address, connect_seconds=seconds, security=security)))


def has_secret(text):
    return PASSWORD in text or KEY_PASSWORD in text


def test_the_service_runs_with_one_protocol_for_each_command(addresses, ways, records, tmp_path):
    rows = ({"id": record.key.id, **record.values} for record in records[:300])
    (tmp_path / "people.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    with closing(Service(addresses["PLAINTEXT"], tmp_path)) as service:

        def start(listener, way, *arguments):
            env = environment(
                kafka__brokers=addresses[listener],
                kafka__prefix=service.settings.kafka.prefix,
                **{f"kafka__security__{key}": value for key, value in ways[way].items()},
            )
            service.commands.append(Command(arguments, env, tmp_path))
            return service.commands[-1]

        worker = service.latest_worker = start("LOGIN", "scram", "worker")
        produce = start("MUTUAL", "mutual", "produce", "people.jsonl")
        assert produce.wait() == 0, produce.output
        service.until(lambda: len(service.entities()) == 300)
        retrainer = start("LOGIN", "plain", "retrainer", "--once")
        assert retrainer.wait() == 0 and "Published model" in retrainer.output, retrainer.output
        service.until(service.switched_models)
        worker.stop()

        assert not any(has_secret(command.output) for command in service.commands)
        # Among these are the bundle, as it was published and as the store keeps it.
        for stream in service.cluster.streams(*service.topics):
            batches = service.cluster.read(stream, 0)
            content = b"".join(item.value or b"" for batch in batches for item in batch)
            assert not has_secret(content.decode("latin-1")), stream


@pytest.mark.parametrize(
    ("listener", "way"), [("TLS", "tls"), ("LOGIN", "scram"), ("OPENLOGIN", "open scram")]
)
def test_no_secret_is_in_a_repr_or_the_finest_log(addresses, ways, caplog, listener, way):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "kafka")  # a command run in this process may have silenced it
    with connect(addresses[listener], ways[way]) as cluster:
        assert cluster.streams(cluster.topics.log)
    assert "Starting KafkaAdminClient with configuration" in caplog.text
    assert not has_secret(f"{caplog.text} {cluster.settings!r} {cluster.client_options}")


@pytest.mark.parametrize(
    ("listener", "way", "change", "cause"),
    [
        ("LOGIN", "scram", {"password": PASSWORD + "?"}, "refused kafka.security.username and"),
        ("LOGIN", "plain", {"password": PASSWORD + "?"}, "refused kafka.security.username and"),
        ("LOGIN", "scram", {"mechanism": "scram-sha-256"}, "does not offer scram-sha-256"),
        ("TLS", "tls", {"ca_file": None}, "certificate is not trusted .* kafka.security.ca_file"),
        ("TLS", "tls", {"ca_file": None, "verify_host_name": False}, "certificate is not trusted"),
        ("MUTUAL", "tls", {}, "whether it wants a certificate_file"),
        ("TLS", "plaintext", {}, "refused a plaintext connection: check kafka.security.protocol"),
        ("PLAINTEXT", "tls", {}, "check kafka.security.protocol"),
        ("OPENLOGIN", "plaintext", {}, "check kafka.security.protocol"),
        ("TLS", "tls", {"ca_file": "absent.pem"}, "cannot read PEM certificates from absent.pem"),
        ("MUTUAL", "mutual", {"key_password": None}, "check certificate_file, key_file and key_"),
    ],
)
def test_a_mistake_is_named(addresses, ways, listener, way, change, cause):
    with pytest.raises(StreamErError, match=cause) as raised:
        connect(addresses[listener], ways[way] | change, seconds=0.3)
    assert "\n" not in str(raised.value) and not has_secret(str(raised.value))


def test_the_host_name_is_verified_unless_that_is_turned_off(addresses, ways):
    misnamed = addresses["TLS"].replace(broker.HOST, "localhost")
    with pytest.raises(StreamErError, match="not trusted .*not valid for 'localhost'"):
        connect(misnamed, ways["tls"], seconds=0.3)
    with connect(misnamed, ways["tls"] | {"verify_host_name": False}) as cluster:
        assert cluster.streams(cluster.topics.log)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'username = "ada"\npassword = "{PASSWORD}"', "plaintext does not use username"),
        ('protocol = "sasl_plaintext"\nca_file = "ca.pem"', "does not use ca_file"),
        (f'protocol = "sasl_ssl"\npassword = "{PASSWORD}"', "needs a username and a password"),
        ('protocol = "ssl"\nkey_file = "key.pem"', "a key needs its certificate_file"),
        ('mechanism = "aws-msk-iam"\naws_region = "eu-west-1"', "needs sasl_ssl and aws_region"),
        ('protocol = "ssl"\naws_region = "eu-west-1"', "does not use aws_region"),
        (f'pasword = "{PASSWORD}"', "the nearest is kafka.security.password"),
        (f'password = ["{PASSWORD}"]', "expected str"),
        (f"password = {PASSWORD}", "not valid TOML"),
    ],
)
def test_settings_that_would_not_protect_are_refused(tmp_path, text, cause):
    (tmp_path / "settings.toml").write_text(f"[kafka.security]\n{text}\n")
    with pytest.raises(SettingsError, match=cause) as raised:
        load_settings(tmp_path / "settings.toml")
    assert not has_secret(str(raised.value))


def test_the_registry_is_verified_and_its_password_is_not_told(authority, files, monkeypatch):
    expected = f"Basic {base64.b64encode(f'ada:{PASSWORD}'.encode()).decode()}"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_known = self.headers["Authorization"] == expected
            self.send_response(200 if is_known else 401)
            self.end_headers()
            answer = {"schema": '"int"'} if is_known else {"error_code": 401, "message": "no"}
            self.wfile.write(json.dumps(answer).encode())

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(broker.HOST).configure_cert(context)
    with HTTPServer((broker.HOST, 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def fetch(password):
            registry = Registry(f"https://ada:{password}@{broker.HOST}:{server.server_port}")
            registry.fetch(1)
            return registry.missing([b"\0\0\0\0\1"])

        try:
            with pytest.raises(RegistryError, match="certificate is not trusted") as untrusted:
                fetch(PASSWORD)
            monkeypatch.setenv("SSL_CERT_FILE", files["ca"])
            with pytest.raises(RegistryError, match="401: check the user and password") as refused:
                fetch(PASSWORD + "x")
            assert fetch(PASSWORD) == set()
        finally:
            server.shutdown()
    assert not has_secret(f"{untrusted.value} {refused.value}")
