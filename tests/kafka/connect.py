"""PostgreSQL, and Kafka Connect with Debezium's connector for it, on loopback."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scripts import broker

DEBEZIUM_VERSION = "3.3.1.Final"
_LIBRARIES = [
    *(
        ("org.apache.kafka", f"connect-{part}", broker.KAFKA_VERSION)
        for part in ("runtime", "json", "transforms")
    ),
    ("io.debezium", "debezium-connector-postgres", DEBEZIUM_VERSION),
]
_USER = "postgres"


def fetch() -> Path:
    return broker.fetch(f"connect-{broker.KAFKA_VERSION}-debezium-{DEBEZIUM_VERSION}", _LIBRARIES)


def postgres_programs() -> Path | None:
    """Debian keeps the server's programs off the PATH."""
    places = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(place).resolve().parent for place in places if place), None)


class Database:
    def __init__(self, programs: Path, port: int) -> None:
        self.port = port
        self._psql = [programs / "psql", "-XqAt", "-h", broker.HOST, "-p", str(port), "-U", _USER]

    def run(self, statements: str) -> str:
        """Each statement is a transaction of its own."""
        command = [*self._psql, "--set=ON_ERROR_STOP=1"]
        return subprocess.check_output(command, input=statements, encoding="utf-8")

    def rows(self, query: str) -> list[dict[str, Any]]:
        return json.loads(self.run(f"SELECT coalesce(json_agg(found), '[]') FROM ({query}) found"))

    def is_ready(self) -> bool:
        return not subprocess.run([*self._psql, "-c", "SELECT"], capture_output=True).returncode


@contextmanager
def database(programs: Path) -> Iterator[Database]:
    """An empty cluster with logical decoding, which is thrown away afterwards."""
    user = _USER if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory(prefix="stream-er-postgres-") as folder:
        if user:
            shutil.chown(folder, user)
        how = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        empty = ["--no-sync", "--no-locale", "--encoding=UTF8", "--auth=trust", "-U", _USER]
        subprocess.run([programs / "initdb", *empty, "data"], check=True, **how)
        opened = Database(programs, broker.free_port())
        settings = {
            "listen_addresses": broker.HOST,
            "port": opened.port,
            "unix_socket_directories": "",
            "wal_level": "logical",
            "fsync": "off",
            "log_min_messages": "fatal",
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        with subprocess.Popen([programs / "postgres", "-D", "data", *options], **how) as server:
            try:
                while not opened.is_ready():
                    assert server.poll() is None, "PostgreSQL did not start"
                    time.sleep(0.1)
                yield opened
            finally:
                server.send_signal(signal.SIGQUIT)


@contextmanager
def debezium(
    source: Database, brokers: str, directory: Path, connectors: Mapping[str, Mapping[str, str]]
) -> Iterator[subprocess.Popen[bytes]]:
    """One connector for each name, which starts the names of its topics. Logs to `connect.log`."""
    worker = {
        "bootstrap.servers": brokers,
        "listeners": f"http://{broker.HOST}:{broker.free_port()}",
        "plugin.discovery": "service_load",
        "offset.storage.file.filename": directory / "offsets",
        "key.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
    }
    files = [broker.write_properties(directory / "worker.properties", worker)]
    for name, own in connectors.items():
        connector = {
            "name": name,
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.hostname": broker.HOST,
            "database.port": source.port,
            "database.user": _USER,
            "database.dbname": _USER,
            "plugin.name": "pgoutput",
            "slot.name": name,
            "publication.name": name,
            "topic.prefix": name,
            "topic.creation.default.partitions": 3,
            "topic.creation.default.replication.factor": 1,
            "poll.interval.ms": 100,
            "key.converter": worker["key.converter"],
            "value.converter": worker["value.converter"],
        }
        files.append(broker.write_properties(directory / f"{name}.properties", connector | own))
    java = ["java", *broker.JAVA_OPTIONS, "-cp", fetch() / "*"]
    with (directory / "connect.log").open("wb") as log:
        command = [*java, "org.apache.kafka.connect.cli.ConnectStandalone", *files]
        with subprocess.Popen(command, stdout=log, stderr=log) as process:
            try:
                yield process
            finally:
                process.kill()
