// An entity: its members, golden record, links and history.

import { get, judge, post, reviewerName } from "./api.js";
import { button, card, entityLink, fill, h, heading, keyText, notice, plural, recordLink, scoreTag, table, toast } from "./dom.js";
import { explainRoute } from "./explain.js";

export async function entityPage(root, query) {
  const asked = query.get("entity");
  const path = asked ? `entities/${encodeURIComponent(asked)}` : `entity?${query}`;

  async function split(record) {
    const { judgements, applied } = await post("split", { record, by: reviewerName() });
    const undo = async () => {
      for (const { left, right } of judgements) await judge(left, right, null);
      toast("The split is undone.");
      await draw();
    };
    const told = applied ? "is split off" : "will be split off when the worker catches up";
    toast(`${keyText(record)} ${told}.`, button("", "Undo", undo));
    await draw();
  }

  async function draw() {
    const entity = await get(path);
    const retired = asked && asked !== entity.id ? ` ${asked} was merged into this entity.` : "";
    fill(root,
      heading(`Entity ${entity.id}`, `${plural(entity.size, "record")}.${retired}`),
      members(entity, split),
      h("div.columns", golden(entity.golden), h("div.page", links(entity.links), history(entity.history))));
  }

  await draw();
}

function members({ records, size }, split) {
  const fullerFirst = records.map((record) => Object.keys(record.values)).sort((a, b) => b.length - a.length);
  const columns = [...new Set(fullerFirst.flat())];
  const rows = records.map(({ key, values }) => [
    [recordLink(key), size > 1 && button(".small.below", "Split off", () => split(key))],
    ...columns.map((name) => (Object.hasOwn(values, name) ? values[name] : h("span.absent", "–"))),
  ]);
  const note = records.length < size ? `The oldest ${records.length}` : "Oldest first";
  return card("Members", note, h("div.members", table(["Record", ...columns], rows)));
}

function golden(fields) {
  const rows = Object.entries(fields).map(([name, { value, record, rule }]) => [
    h("span.muted", name), value, h("span", { title: `Rule: ${rule}` }, recordLink(record)),
  ]);
  return card("Golden record", "One value for each field",
    rows.length ? table(["Field", "Value", "From"], rows) : notice("No values"));
}

function links(items) {
  const rows = items.map(({ left, right, score, label, inside }) => [
    recordLink(left),
    [recordLink(right), !inside && h("span.muted", " outside")],
    label ? h(`span.tag.${label === "match" ? "good" : "bad"}`, `judged ${label}`) : scoreTag(score),
    h("a", { href: explainRoute(left, right) }, "Why?"),
  ]);
  return card("Links", "Inside the entity, and near misses",
    rows.length ? table(["Member", "With", "Score", ""], rows) : notice("No links", "No other record comes close."));
}

function history(items) {
  const line = ({ kind, records, by, from_id, to_id }) => {
    const named = records.map((key, at) => [at ? ", " : "", recordLink(key)]);
    if (kind === "stored") return [named, " stored"];
    if (kind === "deleted") return [named, " deleted"];
    if (from_id) return [named, ` ${kind} from `, entityLink(from_id), " into ", entityLink(to_id)];
    return [named, ` judged ${kind}`, by && ` by ${by}`];
  };
  const when = (at) => new Date(at * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return card("History", "Merges and splits since the server started",
    table(["When", "What"], items.map((item) => [h("span.muted.whole", when(item.at)), line(item)])));
}
