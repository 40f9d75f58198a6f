// Chooses the page, and shows what kept it from loading.

import { button, fill, h, notice } from "./dom.js";
import { entitiesPage } from "./entities.js";
import { entityPage } from "./entity.js";
import { explainPage } from "./explain.js";
import { overviewPage } from "./overview.js";
import { reviewPage } from "./review.js";
import { searchPage } from "./search.js";
import { setupPage } from "./setup.js";

const PAGES = new Map([
  ["overview", overviewPage],
  ["review", reviewPage],
  ["entities", entitiesPage],
  ["search", searchPage],
  ["entity", entityPage],
  ["explain", explainPage],
  ["setup", setupPage],
]);
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const [name, query] = (location.hash.slice(2) || "overview").split("?");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  // Each visit has its own root, so a late answer cannot draw over the next page.
  const root = h("div.page", h("p.loading", "Loading…"));
  fill(document.querySelector("main"), root);
  try {
    const page = PAGES.get(name) ?? missingPage;
    await page(root, new URLSearchParams(query), leaving.signal);
  } catch (error) {
    fill(root, h("section.card.narrow", failure(error)));
  }
}

function missingPage() {
  throw { status: 404, message: "The console has no such page." };
}

function failure(error) {
  if (error.status === 404) {
    return notice("Not found", error.message, h("a", { href: "#/search" }, "Search the store"));
  }
  return notice("This page could not load", error.message, button(".primary", "Try again", show));
}

addEventListener("hashchange", show);
show();
