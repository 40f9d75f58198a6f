// Finding stored records by some words, and checking a new record against the store.

import { get, post } from "./api.js";
import { card, entityLink, fill, h, heading, notice, plural, recordLink, route, scoreTag, table, toast } from "./dom.js";

export async function searchPage(root, query) {
  const text = query.get("q") ?? "";
  const [{ columns }, { found }] = await Promise.all([get("columns"), text && post("find", { text })]);
  const results = h("div");
  if (text) {
    fill(results, resultCard(found, "Try a whole, rare word, such as a surname or an email address."));
  }
  const box = h("input", {
    type: "search", value: text, ariaLabel: "Search", maxLength: 1000,
    placeholder: "Some words, an entity id such as e42, or source:id",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = route("search", { q: box.value.trim() });
  };
  fill(root,
    heading("Search", "Find a record, and the entity that it belongs to."),
    h("form.line.large", { onsubmit }, box, h("button.primary", "Search")),
    results,
    columns.length
      ? duplicateCheck(columns, results)
      : h("section.card", notice("No records yet", "There is nothing to search until some are added.")));
  box.focus();
}

function duplicateCheck(columns, results) {
  const inputs = columns.map(() => h("input"));
  const onsubmit = async (event) => {
    event.preventDefault();
    const record = Object.fromEntries(columns.map((name, at) => [name, inputs[at].value]));
    try {
      const { hits } = await post("search", { record });
      fill(results, resultCard(hits, "No stored record is a plausible match."));
      results.scrollIntoView({ block: "nearest" });
    } catch (error) {
      toast(error.message);
    }
  };
  return card("Is this a duplicate?", "Scored as a new record would be. Nothing is stored.",
    h("form", { onsubmit },
      h("div.fields", columns.map((name, at) => h("label", h("span.muted", name), inputs[at]))),
      h("button", "Check")));
}

function resultCard(items, advice) {
  if (!items.length) return h("section.card", notice("Nothing found", advice));
  const scored = "score" in items[0];
  const rows = items.map(({ record, entity_id, score }) => [
    recordLink(record.key), entityLink(entity_id), Object.values(record.values).join(" · "),
    ...(scored ? [scoreTag(score)] : []),
  ]);
  const columns = ["Record", "Entity", "Values", ...(scored ? ["Score"] : [])];
  return card(plural(items.length, "record"), "Best first", table(columns, rows));
}
