// Finding stored records by their words, a page at a time.

import { get, pause, post } from "./api.js";
import { card, count, entityLink, fill, h, heading, notice, pageIn, pager, plural, recordLink, route, table, valuesOf } from "./dom.js";
import { duplicateCheck } from "./duplicates.js";

const PAGE = 50;

export async function searchPage(root, query, signal) {
  const { columns, within } = await get("columns");
  const box = h("input", {
    type: "search", value: query.get("q") ?? "", ariaLabel: "Search", maxLength: 1000, dir: "auto",
    placeholder: "Some words, an entity id such as e42, or source:id",
  });
  const scopes = within.map((name) => h("input", {
    value: query.get(`within.${name}`) ?? "", maxLength: 1000, dir: "auto",
  }));
  const results = h("div.results");
  const onsubmit = (event) => {
    event.preventDefault();
    const scope = within.map((name, at) => [`within.${name}`, scopes[at].value]);
    const wanted = route("search", [["q", box.value.trim()], ...scope]);
    // The same address loads no page, but the store may have changed.
    if (wanted !== location.hash) location.hash = wanted;
    else {
      history.replaceState(null, "");
      dispatchEvent(new HashChangeEvent("hashchange"));
    }
  };
  fill(root,
    heading("Search", "Find a record, and the entity that it belongs to."),
    h("form", { onsubmit },
      within.length > 0 && h("div.fields", within.map((name, at) =>
        h("label", h("span.muted", `Within ${name}`), scopes[at]))),
      h("div.line.large", box, h("button.primary", "Search"))),
    results,
    columns.length
      ? duplicateCheck(columns)
      : h("section.card", notice("No records yet", "There is nothing to search until some are added.")));
  box.focus();
  if (box.value) await showResults(results, query, within, signal);
  // This has the server build its index while the words are typed. A real search shows any failure.
  else post("find", { text: "" }).catch(() => {});
}

async function showResults(results, query, within, signal) {
  const offset = PAGE * (pageIn(query) - 1);
  const scope = within.map((name) => [name, query.get(`within.${name}`) ?? ""])
    .filter(([, value]) => value || query.has("blank"));
  const request = { text: query.get("q"), within: Object.fromEntries(scope), offset, limit: PAGE };
  fill(results, h("p.loading", "Searching…"));
  while (!signal.aborted) {
    const findings = await post("find", request).catch((error) => {
      if (error.status !== 400) throw error;
      const href = route("search", [...query, ["blank", ""]]);
      fill(results, h("p.warning", error.message,
        scope.length < within.length && [", or ", h("a", { href }, "search the records that have none")]));
    });
    if (!findings) return;
    const { total, unindexed } = findings;
    fill(results,
      unindexed > 0 && h("p.warning",
        `The search index is being built: ${plural(unindexed, "record")} still to search.`),
      total
        ? resultCard(findings, query)
        : !unindexed && h("section.card", notice("Nothing found", "No record has all of these words. Try fewer.")));
    if (!unindexed) return;
    await pause(1000);
  }
}

function resultCard({ found, total, exact }, query) {
  const rows = found.map(({ record, entity_id, is_exact }) => [
    [recordLink(record.key), !is_exact && h("span.tag", "similar")],
    entity_id ? entityLink(entity_id) : h("span.absent", "not matched yet"),
    valuesOf(record),
  ]);
  const note = exact < total ? `${count(exact)} exact, then ${count(total - exact)} similar` : "";
  return card(plural(total, "record"), note,
    table(["Record", "Entity", "Values"], rows),
    pager(pageIn(query), total, PAGE, (page) => (location.hash = route("search", { ...Object.fromEntries(query), page }))));
}
