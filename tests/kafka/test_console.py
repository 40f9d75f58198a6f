"""The console and the API, served by a worker on a real broker."""

import re
import socket

from playwright.sync_api import expect

from stream_er.synthetic import people
from tests.web import stewarding
from tests.web.harness import (
    ADA,
    MARKUP,
    Client,
    answer_reviews,
    chromium,
    give_name,
    key,
    press,
    preview_and_approve,
    search_by_words,
    visiting,
)


def client_of(worker):
    return Client(re.search(r"http://127\.0\.0\.1:\d+", worker.output)[0])


def test_reviews_in_a_browser_change_entities_and_lead_to_a_new_model(service):
    generated = people(600, 7, noise=2)
    truth = {str(record.key): entity for record, entity in generated}
    worker = service.worker()
    api = client_of(worker)
    service.send_records(record for record, _ in generated)
    service.settle()

    with chromium() as browser, visiting(browser, f"{api.url}/#/review") as page:
        records, entities = (
            page.locator(f"thead a[href*='?{by}=']") for by in ("source", "entity")
        )
        give_name(page)
        expect(records).to_have_count(2)
        merged, answers = [], 0
        while answers < 12 or not merged:
            answers += 1
            (left, right), ids = records.all_inner_texts(), entities.all_inner_texts()
            press(page, "m" if truth[left] == truth[right] else "d")
            if truth[left] == truth[right] and ids[0] != ids[1]:
                merged.append((ids[0], left, right))
        assert len(service.values(service.topics.labels)) == answers

        entity_id, *members = merged[0]
        page.goto(f"{api.url}/#/entity?entity={entity_id}")
        expect(page.get_by_text("merged from").first).to_be_visible()
        assert set(members) <= set(page.locator(".members a").all_inner_texts())
        on_topic = {str(record): entity for record, entity in service.entities().items()}
        assert on_topic[members[0]] == on_topic[members[1]]

        page.get_by_role("link", name="Overview").click()
        in_use = page.get_by_role("row").filter(has_text="in use")
        expect(in_use).to_contain_text("Public data sets")
        assert "Published model" in service.run("retrainer", "--once")
        expect(in_use).to_contain_text(f"600 records, {answers} labels")
        (promoted,) = service.switched_models()
        expect(in_use).to_contain_text(promoted)

        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Roll back").click()
        expect(in_use).to_contain_text(re.compile("Public data sets.*pinned"))

        for name in "12":
            service.send(service.topics.records, key(name) | ADA | {"note": MARKUP})
        page.get_by_role("link", name="web:1", exact=True).click()  # from the live feed
        expect(page.locator(".members td", has_text=MARKUP)).to_have_text([MARKUP] * 2)
        assert page.locator("main img, main b").count() == 0 and page.title() == "stream-er"
        search_by_words(page, api)

    # A worker with an empty disk has the pin and the history too.
    worker.stop()
    assert ADA["surname"] not in worker.output and "Traceback" not in worker.output
    api = client_of(service.worker("another"))
    models = api.get("/api/models")
    assert models["pinned"] and models["in_use"] == models["next"] != promoted
    with chromium() as browser, visiting(browser, f"{api.url}/#/entity?entity={entity_id}") as page:
        expect(page.get_by_text("A pair was judged by ines").first).to_be_attached()
    api.post("/api/models/retrain")
    service.until(lambda: not api.get("/api/models")["pinned"])


# A worker that never waits for a write to be applied, as if it were far behind.
IMPATIENT = """
from stream_er.cli import main
from stream_er_agents.web import backend
backend._APPLY_SECONDS = 0
main()
"""


def test_writes_go_through_the_topics_and_a_taken_port_stops_no_worker(service, monkeypatch):
    monkeypatch.setattr("tests.kafka.harness._PROGRAM", ("-c", IMPATIENT))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        worker = service.worker(web__port=taken.getsockname()[1])
    assert "is taken" in worker.output
    api = client_of(worker)

    api.add(ADA, "1", "2", "3")
    service.settle()
    assert api.entity(key("1"))["size"] == len(service.entities()) == 3
    api.post("/api/split", record=key("3"))
    api.send("DELETE", "/api/records?source=web&id=2")
    service.settle()
    assert len(set(service.entities().values())) == len(service.entities()) == 2
    assert sum(service.end_offsets(service.topics.records).values()) == 4
    assert service.messages(service.topics.dead_letters) == []
    assert api.get("/ready") and api.get("/api/overview")["lag"] == 0
    assert b"stream_er_stored_records 2.0" in api.send("GET", "/metrics").body

    [split] = api.entity(key("1"))["decisions"]
    undo = {"action": "undo", "number": split["number"]}
    offsets = [service.send(service.topics.labels, undo, partition=0) for _ in range(2)]
    service.settle()
    done, refused = (api.send("GET", f"/api/receipts/0-{offset}") for offset in offsets)
    assert (done.status, refused.status) == (200, 409) and "undone already" in refused.json["error"]
    assert len(set(service.entities().values())) == 1
    for name in "13":
        api.send("DELETE", f"/api/records?source=web&id={name}")

    with chromium() as browser, visiting(browser, api.url) as page:
        statuses = set()
        page.on("response", lambda response: statuses.add(response.status))
        stewarding.split_join_and_undo(page, api)
        stewarding.lose_no_answer(page, api)
        stewarding.reach_everything(page, api)
        assert 202 in statuses


def test_answers_are_learned_unasked_and_a_model_waits_for_approval(service):
    generated = people(600, 7, noise=2)
    truth = {str(record.key): entity for record, entity in generated}
    api = client_of(service.worker(model__needs_approval=True))
    service.send_records(record for record, _ in generated)
    service.settle()

    def candidate():
        return api.get("/api/models")["candidate"]

    # The worker's own setting holds what a retrainer without it publishes.
    assert "Published model" in service.run("retrainer", "--once")
    api.post("/api/models/reject", version=service.until(candidate)["version"])
    service.until(lambda: not candidate())

    # Only answers can wake it within the test's time.
    retrainer = service.start("retrainer", kafka__retrain_seconds=3600, model__min_precision=1)
    service.until(lambda: "No retraining is due" in retrainer.output)
    with chromium() as browser, visiting(browser, f"{api.url}/#/review") as page:
        answer_reviews(page, truth, 10)
        waiting = service.until(candidate)
        assert waiting["label_count"] == 10 and service.switched_models() == []
        preview_and_approve(page)
    service.settle()
    assert service.switched_models() == [waiting["version"]] and not candidate()
    assert not api.get("/api/models")["pinned"]
    retrainer.stop()
    assert "No retraining is due" in service.run("retrainer", "--once")
    assert service.messages(service.topics.dead_letters) == []
