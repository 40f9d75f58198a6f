"""Looking at entities, and splitting a member off."""

from collections.abc import Callable

from stream_er.engine import View
from stream_er.queries import explaining, lookup
from stream_er.records import Judgement
from stream_er.web.api.endpoint import Key, Name, Pair, RequestBody, Written
from stream_er.web.service import Service
from stream_er.web.views.entities import EntityDetails, describe
from stream_er.web.views.pairs import splitting


class EntityId(RequestBody, frozen=True):
    id: Name


class Member(RequestBody, frozen=True):
    record: Key
    by: Name = ""


class Split(Written, frozen=True):
    judgements: list[Judgement]  # undo these to take the split back


async def entity_of_record(service: Service, request: Key) -> EntityDetails:
    """The entity that a record is in."""
    key = request.cleaned()
    return await _entity(service, lambda view: view.row_of(key))


async def entity_by_id(service: Service, request: EntityId) -> EntityDetails:
    """The entity with this id. A retired id gives its successor."""
    return await _entity(service, lambda view: lookup.row_in_entity(view, request.id))


async def explain(service: Service, request: Pair) -> explaining.Explanation:
    """Why two records are in one entity, or why they are not."""
    keys = request.left.cleaned(), request.right.cleaned()
    return await service.backend.read(lambda view: explaining.explain(view, *keys))


async def split(service: Service, request: Member) -> Split:
    """Take a record out of its entity, by judging it distinct from each record it is linked to."""
    key = request.record.cleaned()
    judgements = await service.backend.read(lambda view: splitting(view, key, request.by))
    applied = await service.backend.judge(judgements)
    return Split(applied, [judgement for judgement in judgements if judgement.label])


async def _entity(service: Service, row_of: Callable[[View], int]) -> EntityDetails:
    moves, golden = list(service.backend.activity.moves), service.settings.golden
    return await service.backend.read(lambda e: describe(e, row_of(e), golden, moves))
