"""Adding, deleting and searching for records."""

from typing import Annotated, Any

import msgspec

from stream_er.engine import View
from stream_er.engine.reporting import entity_id
from stream_er.errors import InputError
from stream_er.queries import lookup
from stream_er.queries.contributions import Contribution, contributions
from stream_er.records import RecordKey
from stream_er.records.tables import MadeIds
from stream_er.web.api.endpoint import Key, RequestBody, Written
from stream_er.web.service import Service
from stream_er.web.views.columns import ColumnNames, column_names

_MAX_RECORDS = 1000
_EXPLAINED = 10  # hits, each of which costs some hundred comparisons
_Fields = Annotated[
    dict[str, Any], msgspec.Meta(examples=[{"source": "crm", "id": "7", "name": "Ada Byron"}])
]


class NewRecords(RequestBody, frozen=True):
    records: Annotated[list[_Fields], msgspec.Meta(min_length=1, max_length=_MAX_RECORDS)]


class Placed(msgspec.Struct, frozen=True):
    key: RecordKey
    entity_id: str | None  # none until the record is applied


class AddedRecords(Written, frozen=True):
    records: list[Placed]


class Probe(RequestBody, frozen=True):
    record: _Fields
    explain: bool = False


class Hits(msgspec.Struct, frozen=True):
    hits: list[lookup.Hit]
    fields: list[list[Contribution]] = []  # with `explain`, for each of the first hits


async def add_records(service: Service, request: NewRecords) -> AddedRecords:
    """Add or replace records. If one cannot be used, none is added."""
    records, source = [], service.settings.kafka.default_source
    for number, fields in enumerate(request.records, 1):
        try:
            records.append(service.settings.input.read(fields, source))
        except InputError as error:
            raise InputError(f"record {number}: {error}") from None
    if not await service.backend.put(records):
        return AddedRecords(False, [Placed(record.key, None) for record in records])

    def place(view: View) -> list[Placed]:
        rows, entities = view.row_by_key, view.entities
        return [
            Placed(r.key, entity_id(entities[rows[r.key]]) if r.key in rows else None)
            for r in records
        ]

    return AddedRecords(True, await service.backend.read(place))


async def delete_record(service: Service, request: Key) -> Written:
    """Delete a record, with its pairs and judgements. An unknown one is no error."""
    return Written(await service.backend.delete(request.cleaned()))


async def search(service: Service, request: Probe) -> Hits:
    """Is this a duplicate? The stored records that may match, best first. Nothing is inserted."""
    record = service.settings.input.read(request.record, "search", MadeIds.PENDING)

    def find(view: View) -> Hits:
        hits = lookup.search(view, record)
        explained = hits[:_EXPLAINED] if request.explain else []
        return Hits(hits, [contributions(view, record, hit.record) for hit in explained])

    return await service.backend.read(find)


async def columns(service: Service, request: RequestBody) -> ColumnNames:
    """The columns of recent records."""
    return await service.backend.read(column_names)
