// An entity's history, in words.

import { card, count, entityLink, h, recordLink, table, text } from "./dom.js";

const [NAMED, LINES] = [3, 12];

export const when = (at) => h("span.muted.whole",
  at ? new Date(at * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "–");

const person = (by) => by && [" by ", text(by)];
const quoted = (note) => note && h("q", { dir: "auto" }, note);

function named(records, total = records.length) {
  const links = records.slice(0, NAMED).map((key, at) => [at > 0 && ", ", recordLink(key)]);
  if (!links.length) return "Records since deleted";
  return [links, total > links.length && ` and ${count(total - links.length)} more`];
}

export function what({ kind, records, count: total, by, from_id, to_id }) {
  if (kind === "stored") return [named(records), " stored"];
  if (!from_id) return [named(records), ` judged ${kind}`, person(by)];
  return [named(records, total), ` ${kind} from `, entityLink(from_id), " into ", entityLink(to_id)];
}

export function why({ why: { cause, detail, record, by, note }, model, undone }) {
  const culprit = record ? recordLink(record) : "a record since deleted";
  const reason = {
    new_record: ["The arrival of ", culprit],
    update: ["A change to ", culprit],
    delete: "A record was deleted",
    judgement: ["A pair was judged", person(by)],
    model: `Model ${model}`,
    rules: "A change of rules",
    split: ["Split", person(by)],
    join: ["Joined", person(by)],
    undo: ["An undo", person(by)],
  }[detail ?? cause];
  return [reason, " ", quoted(note), undone && h("small.muted", "Since undone", person(undone.by))];
}

export function historyCard(items) {
  const rows = items.map((item) => [when(item.at), h("span", what(item)), item.why && h("span", why(item))]);
  const list = (some) => table(["When", "What", "Why"], some);
  return card("History", "Newest first", list(rows.slice(0, LINES)),
    rows.length > LINES && h("details", h("summary", `${count(rows.length - LINES)} earlier`), list(rows.slice(LINES))));
}
