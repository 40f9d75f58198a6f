"""The state of the service and of its models."""

from contextlib import suppress
from typing import Literal

import msgspec

from stream_er.engine import Engine
from stream_er.entities.graph import OPEN_REVIEWS
from stream_er.errors import UnknownRecordError
from stream_er.storage import state
from stream_er.web.api.endpoint import Name, Request, Written
from stream_er.web.backend import Training
from stream_er.web.errors import UnavailableError
from stream_er.web.service import Service
from stream_er.web.views.census import Census
from stream_er.web.views.versions import Version


class Overview(msgspec.Struct, frozen=True):
    mode: Literal["local", "kafka"]
    records: int
    open_reviews: int
    lag: int | None  # none while Kafka does not answer
    throughput: list[float]  # records a second in steps of 5 seconds, oldest first
    census: Census


class Models(msgspec.Struct, frozen=True):
    in_use: str
    next: str  # differs from `in_use` during a rematch
    records_to_rematch: int
    pinned: bool
    training: Training
    versions: list[Version]  # newest first


class KeptVersion(Request, frozen=True):
    version: Name


class Status(msgspec.Struct, frozen=True):
    status: Literal["ok"] = "ok"


async def overview(service: Service, request: Request) -> Overview:
    """Counts, throughput, lag, scores and drift. On a large store, `census` is cached."""
    backend, lag = service.backend, None
    with suppress(UnavailableError):
        lag = await backend.lag()
    records, reviews = await backend.read(
        lambda engine: (len(engine), int(engine.resolver.graph.counters[OPEN_REVIEWS]))
    )
    rates, census = list(service.throughput.rates), await service.census.get()
    return Overview(backend.mode, records, reviews, lag, rates, census)


async def models(service: Service, request: Request) -> Models:
    """The kept models with their estimated quality, and any training under way."""
    training, versions = service.backend.training, await service.versions()

    def report(engine: Engine) -> Models:
        pinned = engine.pinned or service.settings.model.pinned
        in_use, following = engine.model.version, engine.next_model.version
        return Models(in_use, following, engine.waiting, pinned, training, versions)

    return await service.backend.read(report)


async def retrain(service: Service, request: Request) -> Training:
    """Lift any pin, and train in the background. A new model must earn its promotion."""
    await service.backend.retrain()
    return service.backend.training


async def rollback(service: Service, request: KeptVersion) -> Written:
    """Rematch the store with a kept model, and pin it."""

    def bundle(engine: Engine) -> bytes:
        if request.version not in engine.versions:
            raise UnknownRecordError(f"the store keeps no such model: it has {engine.versions}")
        return state.read_model(engine.store, request.version).to_bytes()

    return Written(await service.backend.pin(await service.backend.read(bundle)))


async def health(service: Service, request: Request) -> Status:
    """The process answers."""
    return Status()


async def ready(service: Service, request: Request) -> Status:
    """The engine answers, and so does Kafka if it is used."""
    await service.backend.lag()
    await service.backend.read(len)
    return Status()
