"""Renew the docs' pictures of the console, from generated people.

python -m scripts.console_pictures
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from stream_er import Deduplicator
from stream_er.synthetic import people
from tests.web.harness import Client, chromium, give_name, press, served, visiting

_IMAGES = Path(__file__).parent.parent / "docs" / "images"
_STORED, _ARRIVING = 2800, 200


def photograph(page: Page, api: Client, arrivals: list[dict[str, str]]) -> None:
    def save(name: str, height: int) -> None:
        page.set_viewport_size({"width": 1280, "height": height})
        page.screenshot(path=_IMAGES / f"{name}.png")

    page.get_by_text("Listening").wait_for()
    api.post("/api/records", records=arrivals)
    page.get_by_text(re.compile("Peak of [1-9]")).wait_for()
    page.get_by_role("link", name="Why?").first.wait_for()
    save("console-overview", 1100)

    page.get_by_role("link", name="Review", exact=True).click()
    give_name(page, "reviewer")
    page.locator(".learned p").wait_for()
    score, blanks = page.locator(".score strong"), page.locator(".comparison .absent")
    while float(score.inner_text().rstrip("%")) < 20 or blanks.count() > 2:  # too little to see
        press(page, "s")
    page.locator("[data-unseen=true]").wait_for(state="detached")
    save("console", 740)

    weakest = api.get("/api/entities")["entities"]
    entity = next(entity for entity in weakest if entity["size"] >= 5)
    page.goto(f"{api.url}/#/entity?entity={entity['id']}")
    page.locator(".shape").wait_for()
    page.mouse.move(0, 0)
    save("console-entity", 900)


def main() -> None:
    records = [record for record, _ in people(_STORED + _ARRIVING, 7, noise=2)]
    arrivals = [{"source": r.key.source, "id": r.key.id, **r.values} for r in records[_STORED:]]
    with TemporaryDirectory() as folder:
        with Deduplicator(folder) as store:
            store.add(records[:_STORED])
        with served(Path(folder)) as api, chromium() as browser, visiting(browser, api.url) as page:
            photograph(page, api, arrivals)


if __name__ == "__main__":
    main()
