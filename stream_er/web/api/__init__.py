"""The API's endpoints. Their types and docstrings are also its OpenAPI document."""

from stream_er.web.api import (
    candidates,
    commands,
    decisions,
    entities,
    finding,
    operations,
    records,
    reviews,
)
from stream_er.web.api.endpoint import Endpoint

ENDPOINTS = (
    Endpoint("POST", "/api/records", records.add_records),
    Endpoint("DELETE", "/api/records", records.delete_record),
    Endpoint("POST", "/api/search", records.search),
    Endpoint("POST", "/api/find", finding.find_by_text),
    Endpoint("GET", "/api/columns", records.columns),
    Endpoint("GET", "/api/entity", entities.entity_of_record),
    Endpoint("GET", "/api/entities", entities.list_entities),
    Endpoint("GET", "/api/entities/{id}", entities.entity_by_id),
    Endpoint("POST", "/api/lookup", commands.whole_entity),
    Endpoint("POST", "/api/explain", entities.explain),
    Endpoint("POST", "/api/compare", entities.compare),
    Endpoint("POST", "/api/judgements", decisions.judge),
    Endpoint("POST", "/api/split", decisions.split),
    Endpoint("POST", "/api/join", decisions.join),
    Endpoint("POST", "/api/undo", decisions.undo),
    Endpoint("GET", "/api/receipts/{id}", decisions.outcome),
    Endpoint("POST", "/api/reviews/next", reviews.next_review),
    Endpoint("GET", "/api/overview", operations.overview),
    Endpoint("GET", "/api/setup", operations.setup),
    Endpoint("GET", "/api/models", operations.models),
    Endpoint("POST", "/api/models/retrain", operations.retrain),
    Endpoint("POST", "/api/models/rollback", operations.rollback),
    Endpoint("POST", "/api/models/unpin", commands.unpin),
    Endpoint("POST", "/api/models/preview", candidates.preview),
    Endpoint("POST", "/api/models/approve", candidates.approve),
    Endpoint("POST", "/api/models/reject", candidates.reject),
    Endpoint("GET", "/health", operations.health),
    Endpoint("GET", "/ready", operations.ready),
)
