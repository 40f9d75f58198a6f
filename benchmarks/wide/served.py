"""The operations through `serve`, and through a worker on Apache Kafka."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from benchmarks.kafka_throughput import adapt
from benchmarks.wide.case import Case, Key
from benchmarks.wide.local import Interface
from tests.kafka.harness import Command, Service, environment
from tests.web.harness import Client

_POLL_SECONDS = 0.2  # the server answers each poll, so they must be rare


@contextmanager
def http(case: Case) -> Iterator[Interface]:
    arguments = "serve", "--state", case.copy_of_store("http"), "--port", 0, *case.settings_option
    server = Command(arguments, environment(), case.folder)
    try:
        api = _client(server)

        def retrain(call: int) -> None:
            api.post("/api/models/retrain")
            _until_matched(api)

        yield Interface(server.process.pid, _requests(api, case) | {"retrain": retrain})
    finally:
        server.kill()


@contextmanager
def kafka(case: Case, brokers: str) -> Iterator[Interface]:
    """The worker's API writes to the topics, and answers once the change has committed.

    Only the worker's CPU time counts: the retrainer's shows in the wall time.
    """
    settings = {"settings": case.settings_file} if case.settings_file else {}
    with closing(Service(brokers, case.folder)) as service:
        worker = service.worker(web__port=0, kafka__golden="true", **settings)
        api = _client(worker)

        def retrain(call: int) -> None:
            adapt(service, **settings)
            service.settle()
            _until_matched(api)

        service.run("produce", case.file, **settings)
        service.settle()
        retrain(0)
        yield Interface(worker.process.pid, _requests(api, case) | {"retrain": retrain})


def _client(server: Command) -> Client:
    while not (url := re.search(r"http://127\.0\.0\.1:\d+", server.output)):
        if server.process.poll() is not None:
            raise RuntimeError(f"the server has stopped:\n{server.output}")
        time.sleep(0.05)
    return Client(url[0])


def _until_matched(api: Client) -> None:
    while (now := api.get("/api/models"))["training"]["running"] or now["in_use"] != now["next"]:
        time.sleep(_POLL_SECONDS)


def _requests(api: Client, case: Case) -> dict[str, Callable[[int], object]]:
    def spelled(key: Key) -> dict[str, str]:
        return {"source": key[0], "id": key[1]}

    def pair(call: int) -> dict[str, dict[str, str]]:
        return dict(zip(("left", "right"), map(spelled, case.pair(call)), strict=True))

    def delete(call: int) -> None:
        reply = api.send("DELETE", "/api/records?source={}&id={}".format(*case.doomed(call)))
        if reply.status != 200:
            raise RuntimeError(f"a delete was not applied: {reply.body!r}")

    def rematch(call: int) -> None:
        previous = api.get("/api/models")["versions"][1]["version"]
        api.post("/api/models/rollback", version=previous)
        _until_matched(api)

    ids = [api.entity(spelled(case.key(call)))["id"] for call in range(2)]
    return {
        "search": lambda n: api.post("/api/search", record=case.probe(n)),
        "find": lambda n: api.post("/api/find", text=next(iter(case.probe(n).values()))),
        "entity": lambda n: api.entity(spelled(case.key(n))),
        "entity by id": lambda n: api.get(f"/api/entities/{ids[n % 2]}"),
        "explain": lambda n: api.post("/api/explain", **pair(n)),
        "questions": lambda n: api.post("/api/reviews/next", reviewer=str(n)),
        "overview": lambda n: api.get("/api/overview"),
        "models": lambda n: api.get("/api/models"),
        "add": lambda n: api.post("/api/records", records=case.new(n)),
        "add batch": lambda n: api.post("/api/records", records=case.batch(n)),
        "update": lambda n: api.post("/api/records", records=case.changed(n)),
        "judge": lambda n: api.post("/api/judgements", **pair(n), label="distinct"),
        "delete": delete,
        "rematch": rematch,
    }
