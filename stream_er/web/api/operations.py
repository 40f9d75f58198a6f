"""The state of the service and of its models."""

from contextlib import suppress
from typing import Literal

import msgspec

from stream_er.engine import View
from stream_er.errors import UnavailableError, UnknownRecordError
from stream_er.matching.kept import usable
from stream_er.web.api.endpoint import Name, RequestBody, Written
from stream_er.web.backend import Training
from stream_er.web.service import Service
from stream_er.web.views.setup import Setup
from stream_er.web.views.statistics import StoreStatistics
from stream_er.web.views.versions import Version


class Overview(msgspec.Struct, frozen=True):
    mode: Literal["local", "kafka"]
    records: int
    open_reviews: int
    lag: int | None  # none while Kafka does not answer
    throughput: list[float]  # records a second in steps of 5 seconds, oldest first
    census: StoreStatistics


class Models(msgspec.Struct, frozen=True):
    in_use: str
    next: str  # differs from `in_use` during a rematch
    records_to_rematch: int
    records: int
    pinned: bool
    training: Training
    versions: list[Version]  # newest first
    candidate: Version | None  # waits for approval


class KeptVersion(RequestBody, frozen=True):
    version: Name


class Health(msgspec.Struct, frozen=True):
    status: Literal["ok"] = "ok"


async def overview(service: Service, request: RequestBody) -> Overview:
    """Counts, throughput, lag, scores and drift. On a large store, `census` is cached."""
    backend, lag = service.backend, None
    with suppress(UnavailableError):
        lag = await backend.lag()
    records, reviews = await backend.read(lambda view: (len(view), view.open_reviews))
    rates, statistics = list(service.throughput.rates), await service.statistics.get()
    return Overview(backend.mode, records, reviews, lag, rates, statistics)


async def models(service: Service, request: RequestBody) -> Models:
    """The kept models with their estimated quality, and any training under way."""
    training, versions = service.backend.training, await service.versions()
    candidate = await service.candidate()

    def report(view: View) -> Models:
        pinned = view.pinned or service.settings.model.pinned
        in_use, following = view.model.version, view.next_model.version
        return Models(
            in_use, following, view.waiting, len(view), pinned, training, versions, candidate
        )

    return await service.backend.read(report)


async def setup(service: Service, request: RequestBody) -> Setup:
    """The rules in force, and how the model reads each column. On a large store it is cached."""
    return await service.setup.get()


async def retrain(service: Service, request: RequestBody) -> Training:
    """Lift any pin, and train in the background. A new model must earn its promotion."""
    await service.backend.retrain()
    return service.backend.training


async def rollback(service: Service, request: KeptVersion) -> Written:
    """Rematch the store with a kept model, and pin it."""

    def bundle(view: View) -> bytes:
        if request.version not in view.versions:
            raise UnknownRecordError(f"the store keeps no such model: it has {view.versions}")
        return usable(view.kept_model(request.version)).to_bytes()

    return Written(await service.backend.use(await service.backend.read(bundle), pin=True))


async def health(service: Service, request: RequestBody) -> Health:
    """The process answers."""
    return Health()


async def ready(service: Service, request: RequestBody) -> Health:
    """The engine answers, and so does Kafka if it is used."""
    await service.backend.lag()
    await service.backend.read(len)
    return Health()
