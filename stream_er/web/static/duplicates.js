// Checking a new record against the store.

import { post } from "./api.js";
import { comparison } from "./comparison.js";
import { card, entityLink, fill, h, notice, plural, recordLink, scoreTag, toast, valuesOf } from "./dom.js";

/** The record is kept in the page's history entry, so that Back shows the check again. */
export function duplicateCheck(columns) {
  const checked = new Map(history.state?.checked);
  const inputs = columns.map((name) => h("input", { value: checked.get(name) ?? "", dir: "auto" }));
  const results = h("div.hits");
  const check = async () => {
    const values = columns.map((name, at) => [name, inputs[at].value]);
    history.replaceState({ ...history.state, checked: values }, "");
    try {
      fill(results, hitCard(await post("search", { record: Object.fromEntries(values), explain: true })));
      results.scrollIntoView({ block: "nearest" });
    } catch (error) {
      fill(results);
      toast(error.message);
    }
  };
  const onsubmit = (event) => {
    event.preventDefault();
    check();
  };
  if (checked.size) check();
  return [
    card("Is this a duplicate?", "Scored as a new record would be. Nothing is stored.",
      h("form", { onsubmit },
        h("div.fields", columns.map((name, at) => h("label", h("span.muted", name), inputs[at]))),
        h("button", "Check"))),
    results,
  ];
}

function hitCard({ hits, fields }) {
  if (!hits.length) return h("section.card", notice("No duplicate", "No stored record is a plausible match."));
  return card(plural(hits.length, "record"), "Best first", hits.map(({ record, entity_id, score }, at) =>
    h("div.hit",
      h("div.line", scoreTag(score), h("span", recordLink(record.key), " in ", entityLink(entity_id))),
      h("p.excerpt", valuesOf(record)),
      fields[at] && h("details", { open: at === 0 }, h("summary", "Why?"), comparison("Your record", "Stored", fields[at])))));
}
