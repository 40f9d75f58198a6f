// Checking a new record against the store.

import { post } from "./api.js";
import { card, entityLink, fill, h, notice, plural, recordLink, scoreTag, table, toast } from "./dom.js";

/** Each value is isolated, so that one in Arabic or Hebrew does not reorder its neighbours. */
export const valuesOf = (record) =>
  Object.entries(record.values).map(([title, value], at) => [at > 0 && " · ", h("bdi", { title }, value)]);

/** The record is kept in the page's history entry, so that Back shows the check again. */
export function duplicateCheck(columns) {
  const checked = new Map(history.state?.checked);
  const inputs = columns.map((name) => h("input", { value: checked.get(name) ?? "", dir: "auto" }));
  const results = h("div.hits");
  const check = async () => {
    const values = columns.map((name, at) => [name, inputs[at].value]);
    history.replaceState({ ...history.state, checked: values }, "");
    try {
      const { hits } = await post("search", { record: Object.fromEntries(values) });
      fill(results, hitCard(hits));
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

function hitCard(hits) {
  if (!hits.length) return h("section.card", notice("No duplicate", "No stored record is a plausible match."));
  const rows = hits.map(({ record, entity_id, score }) => [
    recordLink(record.key), entityLink(entity_id), valuesOf(record), scoreTag(score),
  ]);
  return card(plural(hits.length, "record"), "Best first", table(["Record", "Entity", "Values", "Score"], rows));
}
