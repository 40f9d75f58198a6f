// An entity: its golden record, shape, members, links and history.

import { get } from "./api.js";
import { decide } from "./decisions.js";
import {
  button, card, compareLink, count, entityLink, explainRoute, field, fill, h, heading, keyText, notice, pageIn, pager,
  plural, recordLink, route, scoreTag, table, text, toast,
} from "./dom.js";
import { compareForm, recordInput, recordNamed } from "./explain.js";
import { historyCard, what, when, why } from "./history.js";
import { shapeGraph } from "./shape.js";

const [PAGE, LINKS] = [50, 8];
const identity = ({ source, id }) => JSON.stringify([source, id]);

/** The members that are ticked, on any page. */
class Selection {
  #keys = new Map();
  onchange = () => {};
  has = (key) => this.#keys.has(identity(key));

  get keys() {
    return [...this.#keys.values()];
  }

  toggle(keys) {
    const isOn = keys.every(this.has);
    for (const key of keys) isOn ? this.#keys.delete(identity(key)) : this.#keys.set(identity(key), key);
    this.onchange();
  }
}

export async function entityPage(root, query, signal) {
  const asked = query.get("entity");
  const selection = new Selection();
  let place = asked ? { entity: asked } : { source: query.get("source"), id: query.get("id") };

  /** The address follows, so that a reload or Back shows the same. It is set before anything is
   * awaited, or it could overwrite the address that Back has gone to meanwhile. */
  function turnTo(page, at = place) {
    if (signal.aborted) return;
    place = at;
    history.replaceState(null, "", route("entity", page > 1 ? { ...place, page } : place));
    return show(page);
  }

  async function show(page) {
    const paging = { offset: PAGE * (page - 1), limit: PAGE };
    const entity = await get(place.entity
      ? `entities/${encodeURIComponent(place.entity)}?${new URLSearchParams(paging)}`
      : `entity?${new URLSearchParams({ ...place, ...paging })}`);
    draw(entity, page);
  }

  function draw(entity, page) {
    const afterwards = async (isDone, ...told) => {
      if (!isDone) return;
      selection.toggle(selection.keys);
      await turnTo(1, { entity: entity.id });
      toast(told);
    };
    async function split() {
      const records = selection.keys;
      const title = `Split ${records.length > 1 ? plural(records.length, "record") : keyText(records[0])} off ${entity.id}?`;
      const effect = "What you chose becomes an entity of its own, and no other record moves. You can undo this at any time.";
      await afterwards(await decide("split", { records }, { title, effect, verb: "Split off" }), "Split off: ", recordLink(records[0]));
    }
    async function undo(item) {
      const title = `Undo this ${item.why.detail}?`;
      const effect = [what(item), ". What moved goes back, with the id and the judgements that it had."];
      await afterwards(await decide("undo", { number: item.number }, { title, effect, verb: "Undo" }), `The ${item.why.detail} is undone.`);
    }

    const graph = entity.size > 2 && shapeGraph(entity.shape, selection);
    const members = membersCard(entity, selection, pager(page, entity.size, PAGE, turnTo));
    const bar = selectionBar(entity.size, selection, split);
    selection.onchange = () => [graph, members, bar].forEach((part) => part && part.refresh());
    selection.onchange();
    const retired = place.entity && place.entity !== entity.id ? ` ${place.entity} was merged into this entity.` : "";
    const other = recordInput();
    fill(root,
      heading(`Entity ${entity.id}`, `${plural(entity.size, "record")}.${retired}`,
        compareForm(() => [entity.shape.groups[0].records[0], recordNamed(other.value.trim())], field("Compare or join with", other))),
      h("div.columns.summary", goldenCard(entity.golden),
        graph && card("Shape", "Dashed links are weak. Click a link or a dot.", graph.element)),
      entity.decisions.length > 0 && card("Splits and joins", "In force", table(["When", "What", "Why", ""],
        entity.decisions.map((item) =>
          [when(item.at), h("span", what(item)), h("span", why(item)), button(".small", "Undo", () => undo(item))]))),
      members.element,
      linkCards(entity),
      historyCard(entity.history),
      bar.element);
  }

  await show(pageIn(query));
}

function goldenCard(fields) {
  const rows = Object.values(fields).map(({ value, record, column, rule }) => [
    h("span.muted", text(column)), h("bdi", { title: `By the rule ${rule}` }, value), recordLink(record),
  ]);
  return card("Golden record", "One value for each column",
    rows.length ? h("div.golden", table(["Column", "Value", "From"], rows)) : notice("No values"));
}

/** The most often filled come first. */
function columnsOf(records) {
  const names = records.map((record) => Object.keys(record.values)).sort((a, b) => b.length - a.length).flat();
  const uses = new Map();
  for (const name of names) uses.set(name, (uses.get(name) ?? 0) + 1);
  return [...uses.keys()].sort((a, b) => uses.get(b) - uses.get(a));
}

function membersCard({ records, size, golden }, selection, pages) {
  const columns = columnsOf(records);
  const chosen = new Set(Object.values(golden).map(({ record, column }) => identity(record) + column));
  const boxes = records.map(({ key }) =>
    h("input", { type: "checkbox", ariaLabel: `Select ${keyText(key)}`, onchange: () => selection.toggle([key]) }));
  const cell = (key, column, value) => (size > 1 && chosen.has(identity(key) + column)
    ? h("bdi.chosen", { title: "In the golden record" }, value)
    : text(value));
  const rows = records.map(({ key, values }, at) => [
    h("span.member", size > 1 && boxes[at], recordLink(key)),
    ...columns.map((name) => Object.hasOwn(values, name) && cell(key, name, values[name])),
  ]);
  const refresh = () => boxes.forEach((box, at) => (box.checked = selection.has(records[at].key)));
  const note = size > 1 && ["Oldest first. Tick records to split them off. ", h("span.chosen", "Underlined"), " values are golden."];
  return { refresh, element: card("Members", note, h("div.members", table(["Record", ...columns], rows)), pages) };
}

/** It stays at the foot of the screen, since records are chosen in the shape as well as in the list. */
function selectionBar(size, selection, split) {
  const element = h("div.card.line.selection");
  function refresh() {
    const { keys } = selection;
    element.hidden = !keys.length;
    fill(element, h("strong", `${count(keys.length)} selected`),
      keys.length < size && button(".primary", "Split off", split),
      keys.length === 2 && button("", "Compare", () => (location.hash = explainRoute(...keys))),
      button("", "Clear", () => selection.toggle(keys)));
  }
  return { refresh, element };
}

function linkCards({ links, size }) {
  function list(title, note, some, empty) {
    const rows = some.map(({ left, right, score, label, inside, right_entity_id, is_held }) => [
      h("span", recordLink(left), " – ", recordLink(right), !inside && [" in ", entityLink(right_entity_id)]),
      label ? verdict(label, is_held) : scoreTag(score ?? 1),
      compareLink(left, right),
    ]);
    const part = (shown) => h("div.links", table(["Pair", "Score", ""], shown));
    return card(title, note, rows.length ? part(rows.slice(0, LINKS)) : notice(empty),
      rows.length > LINKS && h("details", h("summary", `${count(rows.length - LINKS)} more`), part(rows.slice(LINKS))));
  }
  return h("div.columns",
    size > 1 && list("Links", "Of the members above, weakest first", links.filter((link) => link.inside), "No links"),
    list("Near misses", "In other entities, closest first", links.filter((link) => !link.inside), "No other record comes close"));
}

function verdict(label, isHeld) {
  if (!isHeld) return h(`span.tag.${label === "match" ? "good" : "bad"}`, `judged ${label}`);
  return h("span.tag", { title: "A split, a join or an undo left them so" }, label === "match" ? "held together" : "held apart");
}
