"""Finding records by their words."""

from typing import Annotated

import msgspec

from stream_er.search.finding import PAGE, Findings, TextSearch
from stream_er.web.api.endpoint import Name, RequestBody
from stream_er.web.service import Service

_MAX_PAGE = 200


class Text(RequestBody, frozen=True):
    text: Name
    within: dict[Name, Name] = {}  # a value for each column under the rule `within`
    offset: Annotated[int, msgspec.Meta(ge=0)] = 0
    limit: Annotated[int, msgspec.Meta(ge=0, le=_MAX_PAGE)] = PAGE


async def find_by_text(service: Service, request: Text) -> Findings:
    """The records that have all these words, allowing for typos, or that this id names."""
    search = TextSearch(request.text, request.within, request.offset, request.limit)
    return await service.indexer.find(search)
