"""The OpenAPI document, made from the endpoints themselves."""

from importlib.metadata import version
from typing import Any

import msgspec

from stream_er.web.api import ENDPOINTS
from stream_er.web.api.endpoint import Endpoint, Written
from stream_er.web.guards import PROBES, Problem

_Json = dict[str, Any]
_PROBLEMS = {
    "400": "The request cannot be used.",
    "401": "The token is missing or wrong.",
    "403": "The request comes from another site, or names another host.",
    "404": "There is no such record, entity or model.",
    "409": "The judgement, split, join or undo cannot hold.",
    "413": "The request is too large.",
    "415": "The body is not application/json.",
    "503": "Try again later.",
}
_RESUME = {"name": "Last-Event-ID", "in": "header", "schema": {"type": "integer", "minimum": 0}}


def document() -> _Json:
    types = [Problem, *(t for e in ENDPOINTS for t in (e.request_type, e.response_type))]
    template = "#/components/schemas/{name}"
    references, schemas = msgspec.json.schema_components(types, ref_template=template)
    schema_of = dict(zip(types, references, strict=True))
    problems = {code: _json(text, schema_of[Problem]) for code, text in _PROBLEMS.items()}
    paths: dict[str, _Json] = {}
    for endpoint in ENDPOINTS:
        operation = _operation(endpoint, schema_of)
        operation["responses"] |= problems
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation
    paths["/api/alerts"] = _raw("alerts", "Duplicate alerts, as they come.", "text/event-stream")
    paths["/api/alerts"]["get"]["parameters"] = [_RESUME]
    paths["/metrics"] = _raw("metrics", "Prometheus metrics.", "text/plain")
    paths["/api/backup"] = _raw("backup", "The store, as a backup file.", "application/gzip")
    return {
        "openapi": "3.1.0",
        "info": {"title": "stream-er", "version": version("stream-er")},
        "paths": paths,
        "security": [{"token": []}, {}],  # a token is needed only if one is set
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint, schema_of: dict[Any, _Json]) -> _Json:
    answer = schema_of[endpoint.response_type]
    operation: _Json = {
        "operationId": endpoint.function.__name__,
        "summary": endpoint.function.__doc__,
        "responses": {"200": _json("Done.", answer)},
    }
    if issubclass(endpoint.response_type, Written):
        operation["responses"]["202"] = _json("Durable, but not yet applied.", answer)
    if endpoint.path in PROBES:
        operation["security"] = []
    if endpoint.method == "POST":
        body = _json("", schema_of[endpoint.request_type])
        operation["requestBody"] = {"required": True, "content": body["content"]}
    else:
        operation["parameters"] = [
            {
                "name": field.name,
                "in": "path" if f"{{{field.name}}}" in endpoint.path else "query",
                "required": field.required,
                "schema": msgspec.json.schema(field.type),
            }
            for field in msgspec.structs.fields(endpoint.request_type)
        ]
    return operation


def _json(description: str, schema: _Json) -> _Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _raw(name: str, summary: str, media_type: str) -> _Json:
    answer = {"description": summary, "content": {media_type: {}}}
    return {"get": {"operationId": name, "summary": summary, "responses": {"200": answer}}}
