import re
import unicodedata

from playwright.sync_api import expect

from stream_er import Deduplicator
from stream_er.queries.html_report import render_report
from stream_er.settings.sections import ModelSettings, Settings
from stream_er.synthetic import people
from tests.web import stewarding
from tests.web.harness import (
    ADA,
    MARKUP,
    TOKEN,
    answer_reviews,
    give_name,
    press,
    preview_and_approve,
    served,
    shown_pair,
    visiting,
)


def test_reviews_are_answered_skipped_and_undone_from_the_keyboard(api, browser):
    def judged():
        return api.get("/api/overview")["census"]["judgements"]

    with visiting(browser, f"{api.url}/#/review") as page:
        give_name(page)
        titles = shown_pair(page)
        expect(titles).to_have_count(2)
        first, second, third = (press(page, letter) for letter in "mds")
        assert judged() == 2
        for pair in third, second, first:
            press(page, "u")
            expect(titles).to_have_text(pair)
        assert judged() == 0

        page.reload()
        expect(titles).to_have_text(first)
        page.get_by_role("button", name="ines").click()
        page.get_by_label("Your name").press_sequentially("mds")
        page.get_by_role("button", name="Cancel").click()
        assert judged() == 0 and titles.all_inner_texts() == first

        page.set_viewport_size({"width": 390, "height": 400})
        expect(titles.last).to_be_in_viewport(ratio=1)
        page.evaluate("scrollTo(0, 200)")
        assert page.evaluate("scrollY") > 0
        press(page, "s")
        assert page.evaluate("scrollY") == 0

        # A worker takes the answer, and refuses it only later.
        taken = {"status": 202, "json": {"applied": False, "receipt": "0-7"}}
        page.route("**/api/judgements", lambda route: route.fulfill(**taken))
        page.route("**/receipts/0-7", lambda r: r.fulfill(status=409, json={"error": "too late"}))
        press(page, "m")
        expect(page.get_by_role("alert")).to_contain_text("was not saved: too late")

        other = page.context.new_page()
        other.goto(page.url)
        expect(other.get_by_text("Who is reviewing?")).to_be_visible()


def test_a_steward_corrects_entities_loses_no_answer_and_reaches_everything(tmp_path, browser):
    with served(tmp_path, {"pinned": True}) as api, visiting(browser, api.url) as page:
        stewarding.split_join_and_undo(page, api)
        stewarding.lose_no_answer(page, api)
        stewarding.reach_everything(page, api)

    with (
        served(tmp_path, {"pinned": True}) as api,
        visiting(browser, f"{api.url}/#/entity?source=web&id=b0") as page,
    ):
        split = page.get_by_role("row").filter(has_text="Split by ines his <b>father</b>")
        expect(split).to_contain_text("Since undone by ines")


def test_differences_are_marked_in_any_script_and_markup_stays_text(tmp_path, browser):
    long = [f"word{number}" for number in range(3000)]
    differences = [
        ("Quarrington", "Quarrinqton", ["g"], ["q"]),
        ("राम कुमार शर्मा", "राम कूमार शर्मा", ["कु"], ["कू"]),
        ("สมชาย", "สมช่าย", ["ช"], ["ช่"]),
        ("José  Núñez", unicodedata.normalize("NFD", "JOSÉ Núñez"), [], []),
        (" ".join(long), " ".join([*long[:2000], "other", *long[2001:]]), ["word2000"], ["other"]),
        (" ".join(long), " ".join(long[:0:-1]), ["word0"], []),
    ]
    marking = """async (pairs) => {
        const { markDifferences } = await import("./static/differences.js");
        return pairs.map((pair) => markDifferences(...pair).map((side, at) => {
            const cell = document.createElement("td");
            cell.append(...side.flat(Infinity));
            cell.querySelectorAll("button").forEach((button) => button.click());
            if (cell.textContent !== pair[at]) throw new Error(`${pair[at]} is garbled`);
            return [...cell.querySelectorAll("mark")].map((mark) => mark.textContent);
        }));
    }"""
    with served(tmp_path) as api:
        api.add(ADA | {MARKUP: MARKUP}, MARKUP)
        api.add(ADA | {"surname": "Quarrinqton", "My Note": "שלום"}, "2")
        with visiting(browser, f"{api.url}/#/review") as page:
            found = page.evaluate(marking, [list(case[:2]) for case in differences])
            assert found == [list(case[2:]) for case in differences]
            give_name(page)
            expect(page.locator("mark")).to_have_text(["q", "g"])
            expect(page.get_by_role("cell", name="My Note", exact=True)).to_be_visible()
            expect(page.get_by_role("cell", name="שלום")).to_have_css("direction", "rtl")
            expect(page.get_by_role("cell", name=MARKUP).last).to_have_text(MARKUP)
            assert page.locator(".track .for").evaluate_all("b => b.some(e => e.offsetWidth)")
            page.get_by_role("link", name=f"web:{MARKUP}").click()
            expect(page.locator(".members td", has_text=MARKUP)).to_have_count(1)
            assert page.locator("main img, main b").count() == 0 and page.title() == "stream-er"
            for width in 1280, 390:
                page.set_viewport_size({"width": width, "height": 3000})
                expect(page.get_by_role("link", name="Why?")).to_be_in_viewport(ratio=1)
                assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_signing_in_and_the_empty_and_error_states(tmp_path, browser):
    def sign_in(token, outcome):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text(outcome)).to_be_visible()

    with served(tmp_path, token=TOKEN) as api, visiting(browser, api.url) as page:
        sign_in("wrong", "That token was refused.")
        sign_in(f" {TOKEN}\t", "No records yet")
        page.evaluate("delete sessionStorage.token")  # the page's next refresh needs one
        expect(page.get_by_text("This server needs its token")).to_be_visible()
        sign_in(TOKEN, "Sign out")
        for link, text in ("Entities", "No entity has two"), ("Setup", "Rules in force"):
            page.get_by_role("link", name=link).click()
            expect(page.get_by_text(text)).to_be_visible()
        page.get_by_role("link", name="Review").click()
        give_name(page)
        expect(page.get_by_text("Nothing to review")).to_be_visible()
        page.goto(f"{api.url}/#/entity?entity=e9")
        expect(page.get_by_text("The store has no entity 'e9'")).to_be_visible()

        hung = []
        page.route(re.compile("/api/"), lambda route: hung.append(route))
        with page.expect_request("**/api/setup"):
            page.get_by_role("link", name="Setup").click()
        for told in "The server is taking long to answer", "The server does not answer.":
            page.clock.fast_forward(70_000)
            expect(page.get_by_text(told)).to_be_visible()
        page.unroute_all()
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_text("Rules in force")).to_be_visible()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_text("This server needs its token")).to_be_visible()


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
        expect(page.locator(".progress")).to_contain_text("Training for")
        page.get_by_role("button", name="Reject").click()
        expect(page.locator(".candidate")).to_have_count(0)
        page.get_by_role("link", name="Review", exact=True).click()
        answer_reviews(page, TRUTH, 10)
        expect(page.locator(".learned")).to_contain_text("waits for approval")
        assert api.send("POST", "/api/models/approve", {"version": "1-0"}).status == 404
        preview_and_approve(page)
        starter = api.get("/api/models")["versions"][-1]["version"]
        expect(page.get_by_text(f"Against model {starter}, by 10 unseen labels")).to_be_visible()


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
