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
    assert history == [("merged", "kim"), ("match", "kim"), ("stored", ""), ("stored", "")]


def test_history_outlasts_a_restart_and_arrivals_do_not_crowd_it_out(state):
    with served(state) as api:
        api.add(ADA, "1")
        api.add({"surname": "Zbigniewicz"}, "2")
        joined = api.post("/api/join", left=key("2"), right=key("1"), by="kim", note="renamed")
        api.add(ADA, *map(str, range(3, 250)))
    with served(state) as api:
        entity = api.entity(key("1"))
        [merge] = entity["decisions"]
        assert merge in entity["history"] and len(entity["history"]) == 200
        assert (merge["number"], merge["by"]) == (joined["number"], "kim")
        assert merge["why"]["note"] == "renamed"
        api.post("/api/undo", number=joined["number"])
        assert api.entity(key("2"))["id"] == merge["from_id"]
        assert api.send("POST", "/api/undo", {"number": joined["number"]}).status == 409


def test_members_come_in_pages_and_inner_links_crowd_out_no_near_miss(api):
    (entity_id, *_) = api.add(ADA, *(f"{number:03}" for number in range(230)))
    api.post("/api/split", records=[key("000"), key("001")])
    last = api.get(f"/api/entities/{entity_id}?offset=200&limit=50")
    assert (last["size"], ids_in(last)) == (228, [str(number) for number in range(202, 230)])
    links = api.entity(key("002"))["links"]
    assert len(links) == 200 and {link["inside"] for link in links} == {True, False}
    assert sum(group["size"] for group in last["shape"]["groups"]) == 228
    assert api.send("GET", f"/api/entities/{entity_id}?offset=-1").status == 400


def test_entities_are_listed_by_size_and_by_weakest_link(api):
    census = api.get("/api/overview")["census"]
    largest = api.get("/api/entities?order=size")["entities"]
    sizes = [entity["size"] for entity in largest]
    assert sizes == sorted(sizes, reverse=True)
    assert sum(size - 1 for size in sizes) == 400 - census["entities"]
    weakest = api.get("/api/entities")["entities"]
    strengths = [entity["weakest_link"] for entity in weakest]
    assert strengths == sorted(strengths) and strengths[0] < strengths[-1]
    assert api.get("/api/entities?offset=3&limit=2")["entities"] == weakest[3:5]
    link = api.get(f"/api/entities/{weakest[0]['id']}")["shape"]["links"][0]
    assert link["strength"] == strengths[0]
    assert [link["left"], link["right"]] == [record["key"] for record in weakest[0]["records"]]


def test_an_answer_to_a_pair_that_is_no_longer_as_shown_is_refused(api):
    def answer(label, by, /, **seen):
        body = {"left": key("2"), "right": key("1"), "label": label, "by": by}
        reply = api.send("POST", "/api/judgements", body | {"if_unchanged": seen})
        return reply.json.get("error")

    def versions():
        shown = api.post("/api/compare", left=key("2"), right=key("1"))
        return [shown[side]["version"] for side in ("left", "right")]

    api.add(ADA, "1", "2")
    stale = versions()
    api.add(ADA | {"city": "Ostend"}, "2")
    assert answer("match", "kim", versions=stale) == "web:2 has changed since it was shown"
    for _ in range(2):  # as after a lost response
        assert answer("match", "kim", versions=versions()) is None
    taken = "kim has judged this pair match meanwhile"
    assert answer("distinct", "ines", versions=versions()) == taken
    assert answer(None, "ines", label="match", by="ines") == taken
    assert answer(None, "kim", label="match", by="kim") is None
    assert api.get("/api/overview")["census"]["judgements"] == 0


def test_a_split_overrides_match_judgements_and_leaves_the_rest_together(api):
    api.add(ADA, "1", "2", "3")
    for left, right in ("12", "23"):
        api.post("/api/judgements", left=key(left), right=key(right), label="match")
    refused = {"left": key("1"), "right": key("3"), "label": "distinct"}
    assert api.send("POST", "/api/judgements", refused).status == 409

    made = api.post("/api/split", record=key("1"))["judgements"]
    assert [ids_in(api.entity(key(name))) for name in "12"] == [["1"], ["2", "3"]]
    assert api.send("POST", "/api/split", {"record": key("1")}).status == 409
    for judgement in made:  # as programs for release 0.1.0 undo it
        api.post("/api/judgements", left=judgement["left"], right=judgement["right"], label=None)
    assert api.entity(key("1"))["size"] == 3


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
    assert [path.name for path in state.iterdir() if path.is_dir()] == ["rocksdb"]

    api.post("/api/models/rollback", version=starter)
    models = until(settled)
    assert (models["in_use"], models["pinned"]) == (starter, True)


def test_arriving_records_make_the_model_adapt_unasked(state, monkeypatch):
    monkeypatch.setattr("stream_er.web.local.backend._CHECK_SECONDS", 0.05)
    with served(state) as api:
        api.add(ADA, "1")
        until(lambda: api.get("/api/models")["training"]["note"])
        assert api.get("/api/models")["next"].startswith("1-")
