"""What `stream-er` commands ask of a running service, beyond what the console does."""

import asyncio
from collections.abc import AsyncIterator

from aiohttp import web

from stream_er.engine import View
from stream_er.matching.kept import usable
from stream_er.queries import lookup
from stream_er.storage.backups import backup_parts
from stream_er.storage.store import FrozenStore
from stream_er.web.api.endpoint import Key, Name, RequestBody, Written
from stream_er.web.service import Service
from stream_er.web.streaming import send_parts


class EntityName(RequestBody, frozen=True):
    of: Key | Name  # a record's key, or an entity id


async def whole_entity(service: Service, request: EntityName) -> lookup.Entity:
    """All of an entity's records, however many, and its golden record."""

    def find(view: View) -> lookup.Entity:
        if isinstance(request.of, str):
            row = lookup.row_in_entity(view, request.of)
        else:
            row = view.row_of(request.of.cleaned())
        return lookup.entity_at(view, row, service.settings.golden)

    return await service.backend.read(find)


async def unpin(service: Service, request: RequestBody) -> Written:
    """Let the model adapt again."""
    bundle = await service.backend.read(lambda view: usable(view.next_model).to_bytes())
    return Written(await service.backend.use(bundle, pin=False))


async def download_backup(service: Service, request: web.Request) -> web.StreamResponse:
    """The store at one commit. It is read from the files, so the stream does not wait."""
    directory = await service.backend.read(lambda view: view.snapshot().store.directory)

    async def parts(store: FrozenStore) -> AsyncIterator[bytes]:
        made = backup_parts(store)
        while (part := await asyncio.to_thread(next, made, None)) is not None:
            yield part

    async with service.backups:
        with await asyncio.to_thread(FrozenStore, directory) as store:
            response = web.StreamResponse(headers={"Content-Type": "application/gzip"})
            return await send_parts(request, response, parts(store))
