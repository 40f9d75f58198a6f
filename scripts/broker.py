#!/usr/bin/env python3
"""Start or stop a one-node Apache Kafka broker that listens on loopback only.

It needs Java 17 or later and Maven, which fetches Kafka into the user's cache on first use.
"""

import argparse
import base64
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

KAFKA_VERSION = "4.1.1"
HOST = "127.0.0.1"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stream-er"

_KAFKA = [("org.apache.kafka", "kafka_2.13", KAFKA_VERSION)]
_LOGGING = [
    ("org.apache.logging.log4j", "log4j-slf4j-impl", "2.24.3"),
    ("org.apache.logging.log4j", "log4j-core", "2.24.3"),
]
_COPY_LIBRARIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
JAVA_OPTIONS = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dlog4j2.level=WARN"]
_ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "group.initial.rebalance.delay.ms": "0",
    "auto.create.topics.enable": "false",
    "log.cleaner.dedupe.buffer.size": str(16 << 20),
}


class BrokerError(Exception):
    """The broker cannot be fetched or started."""


def missing_tools() -> list[str]:
    return [tool for tool in ("java", "mvn") if shutil.which(tool) is None]


def fetch(
    folder: str = f"kafka-{KAFKA_VERSION}", libraries: Sequence[tuple[str, str, str]] = _KAFKA
) -> Path:
    """The folder of these libraries' jars, with all that they depend on."""
    jars = CACHE / folder
    if jars.is_dir():
        return jars
    CACHE.mkdir(parents=True, exist_ok=True)
    dependencies = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId>"
        f"<version>{version}</version></dependency>"
        for group, name, version in (*libraries, *_LOGGING)
    )
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        Path(scratch, "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId>"
            "<artifactId>broker</artifactId><version>1</version>"
            f"<dependencies>{dependencies}</dependencies></project>"
        )
        _run(["mvn", "-B", "-q", _COPY_LIBRARIES, "-DoutputDirectory=jars"], Path(scratch))
        # Renamed whole, so that an interrupted download never counts as a cache.
        if not jars.is_dir():
            Path(scratch, "jars").rename(jars)
    return jars


def start(
    directory: Path,
    port: int,
    overrides: Mapping[str, str] | None = None,
    cluster_id: uuid.UUID | None = None,
) -> subprocess.Popen[bytes]:
    """Start a broker with its data in `directory`, and wait until it takes connections.

    The brokers of one cluster share a `cluster_id`.
    """
    if missing := missing_tools():
        raise BrokerError(f"install {' and '.join(missing)} to run a broker")
    if _running_pid(directory) is not None:
        raise BrokerError(f"a broker is already running in {directory}")
    java = ["java", *JAVA_OPTIONS, "-cp", str(fetch() / "*")]
    free_port(port)
    overrides = {"log.dirs": str(directory.resolve() / "data"), **(overrides or {})}
    config = _write_config(directory, port, overrides)
    if not Path(overrides["log.dirs"], "meta.properties").exists():
        cluster = base64.urlsafe_b64encode((cluster_id or uuid.uuid4()).bytes).decode().rstrip("=")
        storage = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster}"]
        _run([*java, *storage, "-c", str(config)], directory)
    log = directory / "broker.log"
    with log.open("ab") as output:
        process = subprocess.Popen(
            [*java, "kafka.Kafka", str(config)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    (directory / "pid").write_text(str(process.pid))
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
            return process
        time.sleep(0.1)
    process.kill()
    raise BrokerError(f"the broker did not start: see {log}")


def stop(directory: Path) -> bool:
    """Stop the broker that `start` began in `directory`. False if there is none."""
    pid = _running_pid(directory)
    if pid is None:
        return False
    os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + 30
    while _running_pid(directory) is not None:
        if time.monotonic() > deadline:
            os.kill(pid, signal.SIGKILL)
        time.sleep(0.1)
    (directory / "pid").unlink()
    return True


@contextmanager
def running(directory: Path, overrides: Mapping[str, str] | None = None) -> Iterator[str]:
    """The address of a broker on a free port, which is killed afterwards."""
    port = free_port()
    process = start(directory, port, overrides)
    try:
        yield f"{HOST}:{port}"
    finally:
        process.kill()
        process.wait()


@contextmanager
def temporary(overrides: Mapping[str, str] | None = None) -> Iterator[str]:
    """The address of a broker that is thrown away afterwards, with its data."""
    with (
        tempfile.TemporaryDirectory(prefix="stream-er-broker-") as directory,
        running(Path(directory), overrides) as address,
    ):
        yield address


def free_port(wanted: int = 0) -> int:
    try:
        with socket.create_server((HOST, wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise BrokerError(f"port {wanted} is not free: choose another with --port") from error


def _config_path(directory: Path) -> Path:
    return directory.resolve() / "server.properties"


def _write_config(directory: Path, port: int, overrides: Mapping[str, str]) -> Path:
    controller = f"{HOST}:{free_port()}"
    properties = {
        **_ONE_NODE,
        "listeners": f"PLAINTEXT://{HOST}:{port},CONTROLLER://{controller}",
        "advertised.listeners": f"PLAINTEXT://{HOST}:{port}",
        "controller.quorum.voters": f"1@{controller}",
        **overrides,
    }
    directory.mkdir(parents=True, exist_ok=True)
    return write_properties(_config_path(directory), properties)


def write_properties(file: Path, properties: Mapping[str, object]) -> Path:
    file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    return file


def _running_pid(directory: Path) -> int | None:
    """The saved process id, if that process is still this broker: ids get reused."""
    try:
        pid = int((directory / "pid").read_text())
    except (FileNotFoundError, ValueError):
        return None
    command = ["ps", "-ww", "-o", "args=", "-p", str(pid)]
    shown = subprocess.run(command, capture_output=True, text=True).stdout
    return pid if str(_config_path(directory)) in shown else None


def _run(command: list[str], directory: Path) -> None:
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    if done.returncode:
        raise BrokerError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--dir", type=Path, default=CACHE / "broker", help="where data is kept")
    options = parser.parse_args()
    try:
        if options.action == "start":
            start(options.dir, options.port)
            print(f"Kafka {KAFKA_VERSION} is on {HOST}:{options.port}, with data in {options.dir}")
        else:
            print("Stopped." if stop(options.dir) else f"No broker is running in {options.dir}")
    except BrokerError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
