import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from stream_er import Deduplicator
from stream_er.settings import Settings
from tests.web.harness import ADA, key, served, until


def ids_in(entity):
    return sorted(record["key"]["id"] for record in entity["records"])


def pair_for(api, reviewer, **options):
    pair = api.post("/api/reviews/next", reviewer=reviewer, **options)["pair"]
    return pair and {side: pair[side]["key"] for side in ("left", "right")}


def test_a_record_is_searched_for_added_and_deleted(api):
    assert api.post("/api/search", record=ADA)["hits"] == []
    (entity_id,) = api.add(ADA, "1")
    (hit,) = api.post("/api/search", record=ADA)["hits"]
    assert (hit["entity_id"], hit["record"]["values"]) == (entity_id, ADA)
    assert api.get("/api/overview")["records"] == 401

    assert api.add(ADA, "2") == [entity_id]
    assert api.post("/api/explain", left=key("1"), right=key("2"))["together"]
    assert api.send("DELETE", "/api/records?source=web&id=1").json == {"applied": True}
    assert ids_in(api.get(f"/api/entities/{entity_id}")) == ["2"]
    assert api.send("GET", "/api/entity?source=web&id=1").status == 404


def test_one_bad_record_keeps_the_whole_request_out(api):
    reply = api.send("POST", "/api/records", {"records": [key("1") | ADA, ADA]})
    assert reply.status == 400 and "record 2" in reply.json["error"]
    assert api.get("/api/overview")["records"] == 400


def test_writes_are_on_disk(state):
    with served(state) as api:
        (entity_id,) = api.add(ADA, "1")
    with Deduplicator(state, Settings()) as store:
        assert store.entity(("web", "1")).id == entity_id


def test_a_retired_id_leads_to_its_successor(api):
    ids = {*api.add(ADA, "1"), *api.add({"surname": "Zbigniewicz"}, "2")}
    api.post("/api/judgements", left=key("2"), right=key("1"), label="match", by="kim")
    first, second = (api.get(f"/api/entities/{name}") for name in ids)
    assert first == second and ids_in(first) == ["1", "2"]
    history = [(item["kind"], item["by"]) for item in first["history"]]
    assert history == [("merged", ""), ("match", "kim"), ("stored", ""), ("stored", "")]


def test_arrivals_do_not_crowd_a_merge_out_of_the_history(state, monkeypatch):
    monkeypatch.setattr("stream_er.web.activity._KEPT_MOVES", 2)
    with served(state) as api:
        api.add(ADA, "1")
        api.add({"surname": "Zbigniewicz"}, "2")
        api.post("/api/judgements", left=key("2"), right=key("1"), label="match")
        for name in "345":
            api.add(ADA, name)
        assert "merged" in [item["kind"] for item in api.entity(key("1"))["history"]]


def test_a_split_overrides_match_judgements_and_leaves_the_rest_together(api):
    api.add(ADA, "1", "2", "3")
    for left, right in ("12", "23"):
        api.post("/api/judgements", left=key(left), right=key(right), label="match")
    refused = {"left": key("1"), "right": key("3"), "label": "distinct"}
    assert api.send("POST", "/api/judgements", refused).status == 409

    api.post("/api/split", record=key("1"))
    assert [ids_in(api.entity(key(name))) for name in "12"] == [["1"], ["2", "3"]]
    assert api.send("POST", "/api/split", {"record": key("1")}).status == 409


def test_records_are_found_by_words_keys_and_entity_ids(api):
    (entity_id,) = api.add(ADA, "a:1")
    for text in ("quarrington", "Adelheid Quarrington", ADA["email"], "web:a:1", entity_id):
        assert api.find(text)[0] == "a:1", text
    assert api.post("/api/find", text="xylophonist")["found"] == []


def test_reviewers_never_share_a_pair(api):
    def review(name):
        seen = []
        for _ in range(4):
            seen.append(pair_for(api, name))
            api.send("POST", "/api/judgements", seen[-1] | {"label": "distinct"})
        return seen

    with ThreadPoolExecutor(5) as pool:
        pairs = [json.dumps(pair) for seen in pool.map(review, "abcde") for pair in seen]
    assert len(set(pairs)) == 20


def test_a_skipped_pair_goes_to_another_reviewer_and_an_undone_one_comes_back(api):
    first = pair_for(api, "a")
    assert pair_for(api, "a") == first
    second = pair_for(api, "a", skip=first)
    assert second != first == pair_for(api, "b")

    api.post("/api/judgements", **second, label="match")
    assert pair_for(api, "a") not in (first, second)
    api.post("/api/judgements", **second, label=None)
    assert pair_for(api, "c") != second == pair_for(api, "a")


def test_an_absent_reviewers_pair_is_freed(state):
    with served(state, lease_seconds=1e-9) as api:
        assert pair_for(api, "a") == pair_for(api, "b") is not None


def test_the_feed_is_live_and_resumes(api):
    def next_alert(headers, cause):
        with closing(api.connect()) as connection:
            connection.request("GET", "/api/alerts", headers=headers)
            lines = connection.getresponse()
            cause()
            return json.loads(next(line for line in lines if line.startswith(b"data:"))[5:])

    first = next_alert({}, lambda: api.add(ADA, "1", "2"))
    assert (first["left"], first["right"], first["retracted"]) == (key("1"), key("2"), False)
    api.send("DELETE", "/api/records?source=web&id=2")
    missed = next_alert({"Last-Event-ID": str(first["event_id"])}, lambda: None)
    assert (missed["right"], missed["retracted"]) == (key("2"), True)


def test_the_overview_agrees_with_the_library(state):
    with Deduplicator(state, Settings()) as store:
        entities = len(set(store.assignments().values()))
    with served(state) as api:
        census = api.get("/api/overview")["census"]
        assert b"stream_er_stored_records 400" in api.send("GET", "/metrics").body
    assert census["entities"] == entities
    assert census["duplicate_rate"] == pytest.approx(1 - entities / 400, abs=1e-4)
    assert census["score_histogram"][-1] > 0


def test_retraining_serves_meanwhile_and_a_rollback_pins(api, state):
    def settled():
        models = api.get("/api/models")
        return not models["training"]["running"] and models["in_use"] == models["next"] and models

    starter = api.get("/api/models")["in_use"]
    assert api.post("/api/models/retrain")["running"]
    assert len(set(api.add(ADA, "1", "2"))) == 1
    models = until(settled)
    assert models["in_use"].startswith("1-"), models["training"]
    assert [item["quality"]["basis"] for item in models["versions"]] == ["own_expectation"] * 2
    assert api.get("/api/overview")["census"]["drift"] is not None
    assert [path.name for path in state.iterdir()] == ["rocksdb"]

    api.post("/api/models/rollback", version=starter)
    models = until(settled)
    assert (models["in_use"], models["pinned"]) == (starter, True)


def test_arriving_records_make_the_model_adapt_unasked(state, monkeypatch):
    monkeypatch.setattr("stream_er.web.local.backend._CHECK_SECONDS", 0.05)
    with served(state) as api:
        api.add(ADA, "1")
        until(lambda: api.get("/api/models")["training"]["note"])
        assert api.get("/api/models")["next"].startswith("1-")
