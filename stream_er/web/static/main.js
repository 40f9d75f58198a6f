// Chooses the page, and shows what kept it from loading.

import { button, fill, h, notice } from "./dom.js";
import { entityPage } from "./entity.js";
import { overviewPage } from "./overview.js";
import { reviewPage } from "./review.js";
import { explainPage } from "./explain.js";
import { searchPage } from "./search.js";

const PAGES = new Map([
  ["overview", overviewPage],
  ["review", reviewPage],
  ["search", searchPage],
  ["entity", entityPage],
  ["explain", explainPage],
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
    fill(root, h("section.card.narrow", error.status === 401 ? signIn() : failure(error)));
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

function signIn() {
  const input = h("input", { type: "password", ariaLabel: "Token", required: true, pattern: "[!-~]+" });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.token = input.value;
    show();
  };
  const reason = sessionStorage.token ? "That token was refused." : "This server needs its token.";
  return notice("Sign in", reason, h("form.line", { onsubmit }, input, h("button.primary", "Sign in")));
}

const reviewer = document.getElementById("reviewer");
reviewer.value = localStorage.reviewer ?? "";
reviewer.oninput = () => (localStorage.reviewer = reviewer.value);
reviewer.onchange = () => reviewer.blur(); // gives the keys back to the review page
addEventListener("hashchange", show);
show();
