"""Search by words on `serve`. `tests/kafka/test_console.py` has the same under a worker."""

import asyncio
import os
import signal

from playwright.sync_api import expect

from stream_er import Deduplicator, Rules
from stream_er.records.tables import InputSettings
from stream_er.search.finding import TextSearch
from stream_er.search.local import find_without_engine
from stream_er.settings.sections import ModelSettings, Settings
from stream_er.storage.search_folder import remove_search_folder, search_folder
from stream_er.web import indexing
from tests.web.harness import ADA, key, search_by_words, served, until, visiting


def test_words_are_searched_in_a_browser(api, browser):
    with visiting(browser, api.url) as page:
        search_by_words(page, api)


def test_the_index_follows_writes_through_a_kill_and_a_purge(state, monkeypatch):
    children, start = [], asyncio.create_subprocess_exec

    async def noting(*command, **options):
        children.append(await start(*command, **options))
        return children[-1]

    monkeypatch.setattr(asyncio, "create_subprocess_exec", noting)
    monkeypatch.setattr(indexing, "_FOLLOW_SECONDS", 0.1)
    with served(state, {"pinned": True}) as api:
        api.add(ADA, "1", "2")
        assert not children and not search_folder(state).exists()
        assert api.find("quarrington") == ["1", "2"]
        api.add(ADA | {"surname": "Ziggurat", "email": ""}, "1")
        # It keeps up unasked.
        assert until(
            lambda: find_without_engine(state, InputSettings(), TextSearch("zigurat"))
        ).total
        assert api.find("quarrington") == ["2"] and api.find("ziggurat") == ["1"]
        os.kill(children[0].pid, signal.SIGKILL)
        api.send("DELETE", "/api/records?source=web&id=2")
        assert api.find("quarrington") == []
        assert api.post("/api/find", text="quarrington")["total"] == 0
        remove_search_folder(state)
        assert api.find("ziggurat") == ["1"]
        assert api.send("POST", "/api/find", {"text": "a", "limit": 201}).status == 400
    assert len(children) == 3 and all(child.returncode is not None for child in children)


def test_a_search_during_the_build_says_so_and_keeps_to_its_tenant(tmp_path, browser, monkeypatch):
    with Deduplicator(tmp_path, Settings(model=ModelSettings(pinned=True))) as store:
        rows = [key(name) | ADA | {"tenant": name} for name in ("north", "south")]
        store.add([*rows, key("none") | ADA], rules=Rules(within={"tenant"}))
    is_held, send = [True], indexing.Indexer._send

    async def held(*arguments):
        await asyncio.to_thread(until, lambda: not is_held)
        await send(*arguments)

    monkeypatch.setattr(indexing.Indexer, "_send", held)
    monkeypatch.setattr(indexing, "_WAIT_SECONDS", 0.1)
    with served(tmp_path) as api, visiting(browser, f"{api.url}/#/search?q=quarrington") as page:
        expect(page.get_by_text("searched within one value of 'tenant'")).to_be_visible()
        page.get_by_label("Within tenant").fill("North")
        page.keyboard.press("Enter")
        expect(page.get_by_text("3 records still to search")).to_be_visible()
        expect(page.get_by_text("Nothing found")).to_have_count(0)
        is_held.clear()
        expect(page.locator(".results a[href*=source]")).to_have_text(["web:north"])
        expect(page.locator("main .warning")).to_have_count(0)
        page.get_by_label("Within tenant").fill("")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="the records that have none").click()
        expect(page.locator(".results a[href*=source]")).to_have_text(["web:none"])
