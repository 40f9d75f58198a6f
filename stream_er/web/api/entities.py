"""Looking at entities, and at any two records."""

from collections.abc import Callable
from typing import Annotated

import msgspec

from stream_er.engine import View
from stream_er.queries import explaining, lookup
from stream_er.web.api.endpoint import Key, Name, Pair, RequestBody
from stream_er.web.service import Service
from stream_er.web.views import browsing, pairs
from stream_er.web.views.entities import SHOWN, EntityDetails, describe

_Offset = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_Limit = Annotated[int, msgspec.Meta(ge=1, le=SHOWN)]


class EntityId(RequestBody, frozen=True):
    id: Name
    offset: _Offset = 0  # among the members
    limit: _Limit = SHOWN


class MemberKey(Key, frozen=True):
    offset: _Offset = 0
    limit: _Limit = SHOWN


class EntityListing(RequestBody, frozen=True):
    order: browsing.Order = "weakest_link"
    offset: _Offset = 0
    limit: _Limit = SHOWN


async def list_entities(service: Service, request: EntityListing) -> browsing.EntityPage:
    """The entities with several records. On a large store, their order is cached."""
    ranked, page = await service.ranked_entities.get(), _page(request)
    return await service.backend.read(
        lambda view: browsing.entity_page(view, ranked, request.order, page)
    )


async def entity_of_record(service: Service, request: MemberKey) -> EntityDetails:
    """The entity that a record is in."""
    key = request.cleaned()
    return await _entity(service, lambda view: view.row_of(key), _page(request))


async def entity_by_id(service: Service, request: EntityId) -> EntityDetails:
    """The entity with this id. A retired id gives its successor."""
    return await _entity(service, lambda v: lookup.row_in_entity(v, request.id), _page(request))


async def explain(service: Service, request: Pair) -> explaining.Explanation:
    """Why two records are in one entity, or why they are not."""
    return await service.backend.read(lambda view: explaining.explain(view, *request.cleaned()))


async def compare(service: Service, request: Pair) -> pairs.Comparison:
    """Any two records, as a reviewer sees them."""
    return await service.backend.read(lambda view: pairs.compare(view, *request.cleaned()))


def _page(request: EntityId | MemberKey | EntityListing) -> slice:
    return slice(request.offset, request.offset + request.limit)


async def _entity(service: Service, row_of: Callable[[View], int], page: slice) -> EntityDetails:
    golden = service.settings.golden
    return await service.backend.read(lambda view: describe(view, row_of(view), golden, page))
