"""A steward's work in the browser. It runs on `serve`, and on a worker whose writes answer 202."""

from urllib.parse import parse_qsl, urlencode

from playwright.sync_api import Page, expect

from tests.web.harness import Client, give_name, key, press, shown_pair, until

PEOPLE = {
    "b": {"name": "Bartholomew Ingleby", "email": "b.ingleby@example.org", "phone": "202 555 0171"},
    "c": {"name": "Clementine Oyelaran", "email": "clem.o@example.net", "phone": "303 555 0902"},
    "d": {"name": "Dagobert Vasquez", "email": "dvasquez@example.com", "phone": "404 555 0335"},
    "f": {"name": "Filomena Tsukamoto", "email": "filo.t@example.org", "phone": "505 555 0468"},
}


def add(api: Client, values: dict[str, str], *ids: str) -> None:
    api.add(values, *ids)
    until(lambda: api.get("/api/overview")["lag"] == 0)


def decide(page: Page, verb: str, note: str = "") -> None:
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Your name").fill("ines")
    dialog.get_by_label("Note").fill(note)
    dialog.get_by_role("button", name=verb).click()


def split_join_and_undo(page: Page, api: Client) -> None:
    add(api, PEOPLE["b"], *(f"b{number}" for number in range(55)))
    add(api, PEOPLE["c"], "c0", "c1")
    large, small = (api.entity(key(name))["id"] for name in ("b0", "c0"))
    # Kafka's partitions decide the order.
    first, second, *_, last = (record["key"] for record in api.entity(key("b0"))["records"])
    title, members = page.get_by_role("heading", level=1), page.locator(".members tbody tr")

    page.get_by_role("link", name="Entities", exact=True).click()
    page.get_by_role("link", name="Largest").click()
    expect(page.locator(".listing tbody tr").first).to_contain_text(f"{large}55")
    page.get_by_role("link", name=large, exact=True).click()
    expect(page.get_by_role("heading", level=2).first).to_have_text("Golden record")
    expect(page.locator(".shape .node")).to_have_count(24)
    page.get_by_label(f"Select web:{first['id']}", exact=True).check()
    page.get_by_role("button", name="Next").click()
    expect(members).to_have_count(5)
    page.get_by_label(f"Select web:{last['id']}", exact=True).check()
    page.get_by_role("button", name="Split off").click()
    decide(page, "Split off", "his <b>father</b>")
    expect(page.get_by_text("53 records.")).to_be_visible()
    assert [api.entity(record)["size"] for record in (first, second, last)] == [2, 53, 2]

    page.get_by_label("Compare or join with").fill(small)
    page.keyboard.press("Enter")
    expect(title).to_have_text("Why these are apart")
    page.get_by_role("button", name="Join their entities").click()
    decide(page, "Join")
    expect(title).to_have_text("Why these are one entity")
    assert api.entity(key("c1"))["id"] == large

    page.goto(f"{api.url}/#/entity?entity={small}")
    page.reload()
    expect(title).to_have_text(f"Entity {large}")
    for told, size in ("Split by ines his <b>father</b>", 57), ("Joined by ines", 55):
        page.get_by_role("row").filter(has_text=told).get_by_role("button", name="Undo").click()
        decide(page, "Undo")
        expect(page.get_by_text(f"{size} records.")).to_be_visible()
    expect(page.get_by_text("Since undone by ines")).to_have_count(2)
    assert [api.entity(k)["id"] for k in (first, last, key("c1"))] == [large, large, small]
    assert api.get("/api/overview")["census"]["judgements"] == 0


def lose_no_answer(page: Page, api: Client) -> None:
    """The store must have no judgement yet."""
    for letter, values in PEOPLE.items():
        add(api, values, f"{letter}0")
        add(api, values | {"name": values["name"][:-1]}, f"{letter}x")

    def keys() -> dict[str, dict[str, str]]:
        links = (link.get_attribute("href") for link in shown_pair(page).all())
        left, right = (dict(parse_qsl(link.partition("?")[2])) for link in links)
        return {"left": left, "right": right}

    def answer_to(pair: dict[str, dict[str, str]]) -> tuple[str, str] | None:
        until(lambda: api.get("/api/overview")["lag"] == 0)
        judgement = api.post("/api/compare", **pair)["judgement"]
        return judgement and (judgement["label"], judgement["by"])

    def is_told(text: str) -> None:
        expect(page.get_by_role("alert")).to_contain_text(text)
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        page.get_by_role("button", name="Dismiss").click()
        page.clock.fast_forward(500)

    page.evaluate("delete sessionStorage.name")
    page.get_by_role("link", name="Review", exact=True).click()
    give_name(page, "   ")
    expect(page.get_by_text("Who is reviewing?")).to_be_visible()
    give_name(page, "ines")
    expect(shown_pair(page)).to_have_count(2)

    # Another reviewer comes first.
    taken = keys()
    api.post("/api/judgements", **taken, label="match", by="kim")
    assert answer_to(taken) == ("match", "kim")
    press(page, "d")
    is_told("was not saved: kim has judged this pair match")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()

    # A record changes while it is shown.
    pair = keys()
    entity = api.get(f"/api/entity?{urlencode(pair['left'])}")
    values = next(record["values"] for record in entity["records"] if record["key"] == pair["left"])
    add(api, values | {"city": "Ostend"}, pair["left"]["id"])
    page.keyboard.press("m")
    is_told("has changed since it was shown")
    assert keys() == pair and answer_to(pair) is None
    expect(page.get_by_text("Ostend")).to_be_visible()

    # The second of two quick taps answers nothing, and an undo takes back a skip first.
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    before = shown_pair(page).all_inner_texts()
    page.keyboard.press("m")
    expect(shown_pair(page)).not_to_have_text(before)
    page.keyboard.press("m")
    page.clock.resume()
    page.clock.fast_forward(500)
    skipped = keys()
    press(page, "s")
    press(page, "u")
    assert keys() == skipped and answer_to(skipped) is None and answer_to(pair) == ("match", "ines")

    # An undo leaves alone the answer that has replaced one's own.
    api.post("/api/judgements", **pair, label="distinct", by="kim")
    assert answer_to(pair) == ("distinct", "kim")
    page.keyboard.press("u")
    is_told("kim has judged this pair distinct")
    assert answer_to(pair) == ("distinct", "kim")

    # An answer is saved, though no next pair comes. The key is M on a Russian keyboard.
    page.route("**/api/reviews/next", lambda route: route.abort())
    page.locator("body").dispatch_event("keydown", {"key": "ь", "code": "KeyM"})
    expect(page.get_by_text("Your answers are saved")).to_be_visible()
    assert answer_to(skipped) == ("match", "ines")
    page.unroute("**/api/reviews/next")
    page.clock.fast_forward(500)
    page.keyboard.press("u")
    expect(shown_pair(page)).to_have_count(2)
    assert keys() == skipped and answer_to(skipped) is None


def reach_everything(page: Page, api: Client) -> None:
    """After `lose_no_answer`."""
    page.get_by_role("link", name="Search", exact=True).click()
    for column, value in PEOPLE["d"].items():
        page.get_by_label(column, exact=True).fill(value)
    page.get_by_role("button", name="Check").click()
    page.locator(".hit").get_by_role("link", name="web:d0").click()
    page.go_back()
    expect(page.locator(".hit .comparison").first).to_contain_text("Your record")
    assert page.locator(".hit .for").evaluate_all("bars => bars.some((bar) => bar.offsetWidth)")

    add(api, {"name": "Zebulon Hartigan"}, "z:1")
    page.get_by_role("link", name="Compare", exact=True).click()
    page.get_by_label("One record").fill("web:z:1")
    page.get_by_label("Another").fill("f0")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Match").click()
    expect(page.get_by_text("Judged match by ines").first).to_be_visible()
    expect(page.get_by_role("button", name="Match")).to_be_disabled()
    page.get_by_role("button", name="Undo my answer").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Why these are apart")

    page.get_by_role("link", name="Setup").click()
    expect(page.get_by_role("row").filter(has_text="threshold")).to_contain_text("0.5")
    expect(page.get_by_role("row").filter(has_text="email")).to_contain_text("identifies it")
