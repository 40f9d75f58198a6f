"""A real server on a loopback port, a plain client for it, and a browser."""

import asyncio
import json
import os
import queue
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple

import pytest
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

from stream_er.settings import Settings
from stream_er.settings.sections import ModelSettings, WebSettings
from stream_er.storage import Store
from stream_er.web.local.backend import serve_store

# Only ever reached by a failure. It allows for the engine's first compilation.
PATIENCE_SECONDS = 240
TOKEN = "a-token-for-these-tests"
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
# Without these, Chromium calls its maker's servers.
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
ADA = {
    "first_name": "Adelheid",
    "surname": "Quarrington",
    "email": "adelheid.quarrington@example.org",
    "phone": "+1 202 555 0143",
    "city": "Marlowe",
}


class Reply(NamedTuple):
    status: int
    headers: Any
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class Client:
    def __init__(self, url: str) -> None:
        self.url = url

    def connect(self) -> HTTPConnection:
        return HTTPConnection(self.url.removeprefix("http://"), timeout=PATIENCE_SECONDS)

    def send(self, method: str, path: str, body: Any = None, headers: Any = None) -> Reply:
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        with closing(self.connect()) as connection:
            headers = {"Content-Type": "application/json"} | (headers or {})
            connection.request(method, path, data, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, path: str) -> Any:
        return _accepted(self.send("GET", path))

    def post(self, path: str, **body: Any) -> Any:
        return _accepted(self.send("POST", path, body))

    def add(self, values: dict[str, str], *ids: str) -> list[str]:
        """Copies of one record in the source `web`. Gives their entity ids."""
        added = self.post("/api/records", records=[key(name) | values for name in ids])
        return [placed["entity_id"] for placed in added["records"]]

    def find(self, text: str) -> list[str]:
        """The ids on the first page, once every record is indexed."""
        while (findings := self.post("/api/find", text=text))["unindexed"]:
            pass
        return [found["record"]["key"]["id"] for found in findings["found"]]

    def entity(self, record: dict[str, str]) -> Any:
        return self.get("/api/entity?source={source}&id={id}".format(**record))


def _accepted(reply: Reply) -> Any:
    assert reply.status in (200, 202), reply.body
    return reply.json


def key(record_id: str) -> dict[str, str]:
    return {"source": "web", "id": record_id}


def until(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextmanager
def served(directory: Path, model: Any = None, **web: Any) -> Iterator[Client]:
    settings = Settings(model=ModelSettings(**model or {}), web=WebSettings(port=0, **web))
    started = queue.Queue()

    async def run() -> None:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        with Store(directory) as store, suppress(asyncio.CancelledError):
            await serve_store(store, settings, lambda url: started.put((url, loop, task)))

    thread = threading.Thread(target=asyncio.run, args=[run()])
    thread.start()
    until(lambda: not started.empty() or not thread.is_alive())
    url, loop, task = started.get_nowait()
    try:
        yield Client(url)
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()


@contextmanager
def chromium() -> Iterator[Browser]:
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)) as browser,
    ):
        yield browser


@contextmanager
def visiting(browser: Browser, url: str) -> Iterator[Page]:
    """A page that must raise no error, and ask nothing of any other server."""
    with closing(browser.new_context(viewport={"width": 1280, "height": 800})) as context:
        page, errors, asked = context.new_page(), [], []
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: asked.append(request.url))
        page.clock.install()  # it runs as usual, and a test can move it on
        page.goto(url)
        yield page
    assert errors == []
    assert all(address.startswith(url.partition("#")[0]) for address in asked)


def shown_pair(page: Page) -> Locator:
    return page.locator(".comparison thead a[href*='?source=']")


def give_name(page: Page, name: str = "ines") -> None:
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")


def press(page: Page, letter: str) -> list[str]:
    """Waits until another pair can be answered, and gives the one before."""
    before = shown_pair(page).all_inner_texts()
    page.keyboard.press(letter)
    expect(shown_pair(page)).not_to_have_text(before)
    page.clock.fast_forward(500)
    return before


def answer_reviews(page: Page, truth: dict[str, str], count: int) -> None:
    give_name(page)
    expect(shown_pair(page)).to_have_count(2)
    for _ in range(count):
        left, right = shown_pair(page).all_inner_texts()
        press(page, "m" if truth[left] == truth[right] else "d")


def search_by_words(page: Page, api: Client) -> None:
    """From any page. It adds records."""
    rows = [key(f"x{n}") | {"surname": "Xanthopoulos", "note": f"n{n}"} for n in range(60)]
    api.post("/api/records", records=[*rows, key("y") | {"surname": "Ξανθόπουλος", "note": MARKUP}])
    until(lambda: api.post("/api/find", text="xanthopoulos")["total"] == 61)
    box, links = page.get_by_role("searchbox"), page.locator(".results a[href*=source]")

    def search(text: str, heading: str) -> None:
        box.fill(text)
        box.press("Enter")
        expect(page.locator(".results").get_by_role("heading")).to_have_text(heading)

    page.get_by_role("link", name="Search", exact=True).click()
    search("XANTHOPOLOS", "61 records")
    expect(page.get_by_text("0 exact, then 61 similar")).to_be_visible()
    first = links.all_inner_texts()
    page.get_by_role("button", name="Next").click()
    expect(links).to_have_count(11)
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    assert len({*first, *links.all_inner_texts()}) == 61
    search("ξανθοπουλος bold", "1 record")
    expect(page.locator(".results td", has_text=MARKUP)).to_be_visible()
    assert page.locator("main img, main b").count() == 0

    page.get_by_label("surname").fill("Qwzzyx")
    page.get_by_role("button", name="Check").click()
    expect(page.get_by_text("No stored record is a plausible match")).to_be_visible()
    links.click()
    page.go_back()
    expect(page.get_by_label("surname")).to_have_value("Qwzzyx")
    expect(links).to_have_text(["web:y"])
    api.post("/api/records", records=[key("z") | {"surname": "Xanthopoulos", "note": "bold"}])
    until(lambda: "z" in api.find("xanthopoulos bold"))
    search("ξανθοπουλος bold", "2 records")  # the same words again, after a duplicate check


def preview_and_approve(page: Page) -> None:
    """From any page, while the starter serves and a model that expects too little waits."""
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".candidate")).to_contain_text("is under model.min_precision")
    in_use = page.get_by_role("row").filter(has_text="in use")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".candidate")).to_contain_text("formed by merging")
    expect(page.get_by_role("link", name="Compare").first).to_be_visible()
    expect(in_use).to_contain_text("Public data sets")
    page.get_by_role("button", name="Approve").click()
    expect(in_use).not_to_contain_text("Public data sets")
    expect(page.locator(".candidate")).to_have_count(0)
