"""Commands for an administrator, where the service may not create its own topics."""

import shlex
from collections.abc import Iterator

from stream_er.settings.kafka import KafkaSettings
from stream_er_agents.kafka.access import grants
from stream_er_agents.kafka.topic_config import USUAL_REPLICATION, specifications


def topic_commands(settings: KafkaSettings) -> Iterator[str]:
    for name, topic in specifications(settings, USUAL_REPLICATION).items():
        words = ["--create", "--if-not-exists", "--topic", name]
        words += ["--partitions", str(topic["num_partitions"])]
        words += ["--replication-factor", str(topic["replication_factor"])]
        for key, value in topic["configs"].items():
            words += ["--config", f"{key}={value}"]
        yield _command("kafka-topics.sh", settings, words)


def acl_commands(settings: KafkaSettings, principal: str) -> Iterator[str]:
    for grant in grants(settings):
        words = ["--add", "--allow-principal", principal]
        for operation in grant.operations:
            words += ["--operation", operation]
        words += [f"--{grant.resource}", grant.name]
        words += ["--resource-pattern-type", "prefixed" if grant.is_prefix else "literal"]
        yield _command("kafka-acls.sh", settings, words)


def _command(program: str, settings: KafkaSettings, words: list[str]) -> str:
    """A script of these passes its own arguments on, such as the administrator's login."""
    brokers = settings.brokers.replace(" ", "")
    return f'{shlex.join([program, "--bootstrap-server", brokers, *words])} "$@"'
