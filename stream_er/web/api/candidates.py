"""The model that waits for approval: previewing it, and deciding."""

import msgspec

from stream_er.engine import View
from stream_er.errors import UnknownRecordError
from stream_er.matching import Model
from stream_er.queries.previews import EntityChanges
from stream_er.web.api.endpoint import Name, RequestBody, Written
from stream_er.web.service import Service


class CandidateVersion(RequestBody, frozen=True):
    version: Name  # so that nobody decides on a model that has replaced the one they saw


class Preview(msgspec.Struct, frozen=True):
    changes: EntityChanges | None  # none while the copy is being rematched


async def preview(service: Service, request: CandidateVersion) -> Preview:
    """Which entities the candidate would merge or split. Ask again until `changes` is set."""
    await _candidate(service, request)
    return Preview(await service.previews.poll(request.version))


async def approve(service: Service, request: CandidateVersion) -> Written:
    """Rematch the store with the candidate."""
    candidate = await _candidate(service, request)
    pinned = await service.backend.read(lambda view: view.pinned)
    return Written(await service.backend.use(candidate.to_bytes(), pin=pinned))


async def reject(service: Service, request: CandidateVersion) -> Written:
    """Drop the candidate."""
    await _candidate(service, request)
    return Written(await service.backend.drop_candidate())


async def _candidate(service: Service, request: CandidateVersion) -> Model:
    def find(view: View) -> Model:
        if (candidate := view.candidate) is None or candidate.version != request.version:
            raise UnknownRecordError("no such model is waiting for approval")
        return candidate

    return await service.backend.read(find)
