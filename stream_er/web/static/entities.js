// Browsing the entities that have several records, to find a bad merge without knowing a name.

import { get } from "./api.js";
import { card, compareLink, count, entityLink, fill, h, heading, notice, pageIn, pager, plural, route, table, valuesOf } from "./dom.js";
import { strengthTag } from "./shape.js";

const PAGE = 25;
const ORDERS = { weakest_link: "Weakest link", size: "Largest" };

export async function entitiesPage(root, query) {
  const [order, page] = [query.get("order") ?? "weakest_link", pageIn(query)];
  const { total, entities } = await get(`entities?${new URLSearchParams({ order, offset: PAGE * (page - 1), limit: PAGE })}`);
  const tabs = Object.entries(ORDERS).map(([name, label]) =>
    h("a.tab", { href: route("entities", { order: name }), ariaCurrent: name === order ? "true" : null }, label));
  const rows = entities.map(({ id, size, weakest_link, records }) => [
    entityLink(id), count(size), strengthTag(weakest_link),
    records.map((record) => h("p.excerpt", valuesOf(record))),
    records.length === 2 && compareLink(records[0].key, records[1].key),
  ]);
  fill(root,
    heading("Entities", "An entity's weakest link is where it would first break in two.", tabs),
    total
      ? card(plural(total, "entity", "entities"), "With two records or more",
        h("div.listing", table(["Entity", "Records", "Weakest link", "Its two records", ""], rows)),
        pager(page, total, PAGE, (to) => (location.hash = route("entities", { order, page: to }))))
      : h("section.card", notice("No entity has two records yet")));
}
