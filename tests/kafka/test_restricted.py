"""A cluster as a platform team runs it: ACLs, short transactions, IAM and no topic ids."""

import argparse
import json
import os
import shlex
import ssl
from contextlib import closing

import pytest
import trustme
from click.testing import CliRunner
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

from scripts import broker
from stream_er.cli import main
from stream_er.errors import SettingsError
from stream_er.matching import Model
from stream_er.settings.kafka import KafkaSettings
from stream_er.settings.security import SecuritySettings
from stream_er_agents.errors import AccessError, ServiceError
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.kafka.publishing import publish_bundle, publish_records
from tests.kafka import gateway
from tests.kafka.harness import Command, Service, environment

LOGIN = {"protocol": "sasl_plaintext", "mechanism": "plain", "username": "ada", "password": "pw"}


@pytest.fixture(scope="module")
def ports(brokers, tmp_path_factory):  # `brokers` checks that one can run here
    """Whoever uses no login is the administrator."""
    names = ("PLAINTEXT", "LOGIN", "BEHIND", "CONTROLLER")
    ports = {name: broker.free_port() for name in (*names, "gateway")}
    listeners = [f"{name}://{broker.HOST}:{ports[name]}" for name in names]
    plain = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_ada="pw";'
    properties = {
        "listeners": ",".join(listeners),
        "advertised.listeners": ",".join(
            [*listeners[:2], f"BEHIND://{broker.HOST}:{ports['gateway']}"]
        ),
        "controller.quorum.voters": f"1@{broker.HOST}:{ports['CONTROLLER']}",
        "listener.security.protocol.map": ",".join(
            f"{name}:{'SASL_' * (name == 'LOGIN')}PLAINTEXT" for name in names
        ),
        "listener.name.login.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.login.plain.sasl.jaas.config": plain,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "transaction.max.timeout.ms": "45000",
    }
    with broker.start(tmp_path_factory.mktemp("broker"), ports["PLAINTEXT"], properties) as kafka:
        yield ports
        kafka.kill()


@pytest.fixture
def service(ports, tmp_path):
    with closing(Service(f"{broker.HOST}:{ports['PLAINTEXT']}", tmp_path)) as service:
        yield service


def start(service, port, security, *arguments, **settings):
    env = environment(
        kafka__brokers=f"{broker.HOST}:{port}",
        kafka__prefix=service.settings.kafka.prefix,
        kafka__session_seconds=6,
        **{f"kafka__security__{key}": value for key, value in security.items()},
        **settings,
    )
    service.commands.append(Command(arguments, env, service.directory))
    return service.commands[-1]


def connect(service, port, security, **settings):
    prefix, security = service.settings.kafka.prefix, SecuritySettings(**security)
    return closing(
        Cluster(KafkaSettings(f"{broker.HOST}:{port}", prefix, security=security, **settings))
    )


def printed(service, *arguments, **settings):
    """The lines of `stream-er topics`, as Kafka's own programs would understand them."""
    env = environment(kafka__prefix=service.settings.kafka.prefix, **settings)
    parser = argparse.ArgumentParser()
    for name in ("--config", "--operation"):
        parser.add_argument(name, action="append")
    for name in ["topic", "group", "transactional-id", "allow-principal", "resource-pattern-type"]:
        parser.add_argument(f"--{name}")
    for name in ("--partitions", "--replication-factor"):
        parser.add_argument(name, type=int)
    lines = CliRunner().invoke(main, ["topics", *arguments], env=env).stdout.splitlines()
    return [parser.parse_known_args(shlex.split(line))[0] for line in lines]


def grant(service, inputs="{}", without=None):
    """Exactly the printed ACLs, but for one operation on one type of resource or one name."""
    acls = []
    for line in printed(service, "--acls", "User:ada", kafka__inputs=inputs):
        [kind] = [kind for kind in ("topic", "group", "transactional_id") if getattr(line, kind)]
        name, form = getattr(line, kind), line.resource_pattern_type.upper()
        resource = ResourcePattern(ResourceType[kind.upper()], name, ACLResourcePatternType[form])
        for operation in line.operation:
            if without not in [(operation, kind), (operation, name)]:
                code = ACLOperation[operation.replace("Configs", "_configs").upper()]
                acls.append(ACL(line.allow_principal, "*", code, ACLPermissionType.ALLOW, resource))
    assert not service.admin.create_acls(acls)["failed"]
    service.until(lambda: service.admin.describe_acls(acls[-1])[0])


def test_the_printed_topics_and_acls_are_all_that_the_service_needs(
    service, ports, records, caplog
):
    service.admin.delete_topics(list(service.topics))
    service.until(lambda: not service.cluster.streams(*service.topics))
    people = service.create_topic("people")
    inputs = json.dumps({"crm": {"topic": people}})
    grant(service, inputs)
    with pytest.raises(ServiceError, match="ACL for Create .* `stream-er topics`"):
        connect(service, ports["LOGIN"], LOGIN)
    for line in printed(service, kafka__replication=1):
        topic = {"num_partitions": line.partitions, "replication_factor": line.replication_factor}
        configs = dict(item.split("=") for item in line.config)
        service.admin.create_topics({line.topic: topic | {"configs": configs}})
    service.admin.wait_for_topics(list(service.topics))

    def as_ada(*arguments):
        return start(service, ports["LOGIN"], LOGIN, *arguments, kafka__inputs=inputs)

    worker = service.latest_worker = as_ada("worker")
    service.send(people, {"id": 1, "name": "Ada Byron"})
    with connect(service, ports["LOGIN"], LOGIN) as cluster:
        publish_records(cluster, service.settings, records[:300])
    service.settle(people)
    assert len(service.entities()) == 301
    for command in [as_ada("retrainer", "--once"), as_ada("status")]:
        assert command.wait() == 0, command.output
    service.until(service.switched_models)
    worker.stop()
    assert '"warning"' not in worker.output and "unsafe" not in caplog.text


@pytest.mark.parametrize(
    ("without", "named"),
    [
        (("DescribeConfigs", "topic"), "DescribeConfigs on the topic {0}.changelog"),
        (("Read", "{0}."), "Read on the topic {0}."),
        (("Write", "topic"), "Write on the topic {0}."),
        (("Read", "people-{0}"), "Read on the topic people-{0}"),
        (("Read", "{0}.workers"), "Read on the group {0}.workers"),
        (("Write", "transactional_id"), "Write on the transactional ids {0}.*"),
    ],
)
def test_a_worker_names_the_right_that_it_lacks(service, ports, without, named):
    prefix = service.settings.kafka.prefix
    inputs = json.dumps({"crm": {"topic": service.create_topic("people")}})
    grant(service, inputs, (without[0], without[1].format(prefix)))
    worker = start(service, ports["LOGIN"], LOGIN, "worker", kafka__inputs=inputs)
    assert worker.wait() == 1
    assert named.format(prefix) in worker.output.splitlines()[-1], worker.output
    assert "Traceback" not in worker.output and "Waiting for" not in worker.output


def test_the_commands_name_the_rights_that_they_lack(service, ports, records):
    prefix = service.settings.kafka.prefix
    grant(service, without=("Write", f"{prefix}."))
    with connect(service, ports["LOGIN"], LOGIN) as cluster:
        with pytest.raises(AccessError, match="Write on"):
            publish_records(cluster, service.settings, records[:1])
        with pytest.raises(AccessError, match="Write on the transactional ids"):
            publish_bundle(cluster, Model.starter().to_bytes())


def test_a_group_that_shows_no_lag_is_warned_of_once(service, ports, caplog):
    prefix = service.settings.kafka.prefix
    grant(service, without=("Read", prefix))
    with connect(service, ports["LOGIN"], LOGIN) as cluster:
        positions = {cluster.stream(cluster.topics.labels): 0}
        assert not cluster.report_progress(positions) and not cluster.report_progress(positions)
    assert caplog.text.count(f"Read on the group {prefix}:") == 1


@pytest.fixture
def iam(monkeypatch, tmp_path):
    """Made-up credentials, and nowhere else for AWS's library to look for any."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "BOTO_"))]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", gateway.ACCESS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", gateway.SECRET_KEY)
    login = {"protocol": "sasl_ssl", "mechanism": "aws-msk-iam", "aws_region": gateway.REGION}
    return login | {"ca_file": str(tmp_path / "ca.pem")}


@pytest.fixture
def msk(ports, iam):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(iam["ca_file"])
    authority.issue_cert(broker.HOST).configure_cert(context)
    with closing(gateway.Gateway(ports["gateway"], ports["BEHIND"], context)) as opened:
        yield opened


def test_the_service_runs_with_iam_and_no_topic_ids(service, ports, records, iam, msk, monkeypatch):
    port = ports["gateway"]
    worker = service.latest_worker = start(service, port, iam, "worker")
    with connect(service, port, iam) as cluster:
        assert cluster.stream(cluster.topics.log).topic_id == "0" * 12
        publish_records(cluster, service.settings, records[:100])
        publish_bundle(cluster, b"no model")
    service.settle()

    # MSK cuts a connection whose credentials have expired, and aiokafka never renews a login.
    msk.session_seconds = 2
    for start_at in range(100, 200, 20):
        expired = msk.expired
        service.send_records(records[start_at : start_at + 20])
        service.until(lambda: msk.expired > expired + 1)  # noqa: B023
    msk.session_seconds = 3600
    service.settle()
    assert set(service.entities_from_events()) == {record.key for record in records[:200]}
    assert len(service.values(service.topics.dead_letters)) == 1
    worker.stop()
    assert gateway.SECRET_KEY not in worker.output

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another")
    with pytest.raises(ServiceError, match="refused the AWS credentials"):
        connect(service, port, iam, connect_seconds=0.3)
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")  # half of a pair ends the search for others
    with pytest.raises(SettingsError, match="give this process AWS credentials"):
        connect(service, port, iam)
