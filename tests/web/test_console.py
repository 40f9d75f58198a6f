import re

from playwright.sync_api import expect

from stream_er import Deduplicator
from stream_er.queries.html_report import render_report
from stream_er.settings.sections import ModelSettings, Settings
from stream_er.synthetic import people
from tests.web.harness import (
    ADA,
    MARKUP,
    TOKEN,
    answer_reviews,
    key,
    preview_and_approve,
    served,
    visiting,
)


def test_reviews_are_answered_skipped_and_undone_from_the_keyboard(api, browser):
    def judged():
        return api.get("/api/overview")["census"]["judgements"]

    with visiting(browser, f"{api.url}/#/review") as page:
        titles = page.locator(".comparison thead a[href*=source]")

        def press(letter):
            before = titles.all_inner_texts()
            page.keyboard.press(letter)
            expect(titles).not_to_have_text(before)
            return before

        expect(titles).to_have_count(2)
        first, second, _ = press("m"), press("d"), press("s")
        assert judged() == 2
        press("u")
        expect(titles).to_have_text(second)
        press("u")
        expect(titles).to_have_text(first)
        assert judged() == 0

        page.reload()
        expect(titles).to_have_text(first)
        page.get_by_placeholder("Your name").press_sequentially("mds")
        assert judged() == 0 and titles.all_inner_texts() == first


def test_differences_are_marked_and_markup_stays_text(tmp_path, browser):
    with served(tmp_path) as api:
        api.add(ADA | {MARKUP: MARKUP}, MARKUP)
        api.add(ADA | {"surname": "Quarrinqton"}, "2")
        with visiting(browser, f"{api.url}/#/review") as page:
            expect(page.locator("mark")).to_have_text(["q", "g"])
            expect(page.get_by_role("cell", name=MARKUP).last).to_have_text(MARKUP)
            assert page.locator(".track .for").evaluate_all("b => b.some(e => e.offsetWidth)")
            page.get_by_role("link", name=f"web:{MARKUP}").click()
            expect(page.locator(".members td", has_text=MARKUP)).to_have_count(2)
            assert page.locator("main img, main b").count() == 0 and page.title() == "stream-er"


def test_a_member_is_found_split_off_and_put_back(api, browser):
    api.add(ADA, "1", "2", "3")
    with visiting(browser, f"{api.url}/#/search") as page:
        page.get_by_label("email").fill(ADA["email"])
        page.get_by_label("surname").fill(ADA["surname"])
        page.get_by_role("button", name="Check").click()
        expect(page.get_by_role("heading", name="3 records")).to_be_visible()
        page.get_by_role("searchbox").fill("web:1")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="1 record")).to_be_visible()
        page.get_by_role("link", name="web:1").click()

        members = page.locator(".members tbody tr")
        members.filter(has_text="web:3").get_by_role("button", name="Split off").click()
        expect(members).to_have_count(2)
        assert api.entity(key("3"))["size"] == 1
        page.get_by_role("button", name="Undo").click()
        expect(members).to_have_count(3)
        page.get_by_role("link", name="Why?").first.click()
        expect(page.get_by_role("heading", name="Why these are one entity")).to_be_visible()


def test_signing_in_and_the_empty_and_error_states(tmp_path, browser):
    with served(tmp_path, token=TOKEN) as api, visiting(browser, api.url) as page:
        for token, outcome in (("wrong", "That token was refused."), (TOKEN, "No records yet")):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_text(outcome)).to_be_visible()
        page.get_by_role("link", name="Review").click()
        expect(page.get_by_text("Nothing to review")).to_be_visible()
        page.goto(f"{api.url}/#/entity?entity=e9")
        expect(page.get_by_text("The store has no entity 'e9'")).to_be_visible()

        page.route(re.compile("/api/"), lambda route: route.abort())
        page.get_by_role("link", name="Overview").click()
        expect(page.get_by_text("The server does not answer.")).to_be_visible()
        page.unroute_all()
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_text("No records yet")).to_be_visible()


def test_another_origins_page_can_neither_read_nor_post(api, browser, tmp_path):
    (tmp_path / "other.html").write_text("<title>Another origin</title>")
    page = browser.new_page()
    page.goto((tmp_path / "other.html").as_uri())
    outcomes = page.evaluate(
        """([url, body]) => Promise.allSettled([
            fetch(`${url}/api/overview`),
            fetch(`${url}/api/records`, {method: "POST", body, mode: "no-cors"}),
            fetch(`${url}/api/records`,
                {method: "POST", body, headers: {"Content-Type": "application/json"}}),
        ]).then((all) => all.map((one) => one.status))""",
        [api.url, '{"records": [{"id": "1", "name": "Ada"}]}'],
    )
    assert outcomes == ["rejected"] * 3
    assert api.get("/api/overview")["records"] == 400


TRUTH = {str(record.key): entity for record, entity in people(400, 7, noise=2)}


def test_answers_reach_the_model_with_no_button(api, browser):
    with visiting(browser, f"{api.url}/#/review") as page:
        answer_reviews(page, TRUTH, 3)
        expect(page.locator(".learned")).to_contain_text("has learned from 3 answers")
        expect(page.locator(".learned")).to_contain_text(re.compile(r"precision \S+% \(\S+% to"))


def test_a_model_under_the_floor_is_previewed_and_approved(state, browser):
    with served(state, {"min_precision": 1.0}) as api, visiting(browser, api.url) as page:
        page.get_by_role("button", name="Retrain").click()
        page.get_by_role("button", name="Reject").click()
        expect(page.locator(".candidate")).to_have_count(0)
        page.get_by_role("link", name="Review", exact=True).click()
        answer_reviews(page, TRUTH, 10)
        expect(page.locator(".learned")).to_contain_text("waits for approval")
        assert api.send("POST", "/api/models/approve", {"version": "1-0"}).status == 404
        preview_and_approve(page)


def test_the_report_stands_alone_and_markup_stays_text(state, browser, tmp_path):
    with Deduplicator(state, Settings(model=ModelSettings(pinned=True))) as store:
        store.add(ADA | {"id": str(n), MARKUP: MARKUP} for n in range(30))
        entities = len(set(store.assignments().values()))
        (tmp_path / "report.html").write_text(render_report(store.view), "utf-8")
    with visiting(browser, (tmp_path / "report.html").as_uri()) as page:
        expect(page.locator(".figures")).to_contain_text(f"430 records {entities} entities")
        sizes = page.locator(".bars").first.locator("td.number").all_inner_texts()
        assert sum(map(int, sizes)) == entities
        expect(page.locator("#largest h3").first).to_contain_text("30 records, 5 shown")
        expect(page.locator("#largest td", has_text=MARKUP)).to_have_count(5)
        expect(page.locator("#columns td", has_text=MARKUP)).to_have_count(1)
        assert page.locator("img, b, script").count() == 0
