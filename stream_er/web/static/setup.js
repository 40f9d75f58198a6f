// The rules in force, and how the model reads each column.

import { get } from "./api.js";
import { card, fill, h, heading, notice, percent, table, text } from "./dom.js";

const LISTS = {
  unique_sources: "These sources hold each entity at most once",
  match_on: "Only these columns are compared",
  ignore: "These columns are not compared",
  must_agree: "No entity holds two values of any of these",
  same_if: "One value of any of these makes one entity",
  within: "Records are compared only if equal in these",
};

const names = (list) => list.toSorted().map((name, at) => [at > 0 && ", ", text(name)]);

function rulesTable(rules, dropped) {
  const aliases = Object.entries(rules.read_as).map(([column, other]) => `${column} as ${other}`);
  const rows = [
    ["threshold", "The least chance at which a pair is a link", String(rules.threshold)],
    rules.link_only && ["link_only", "Records of one source are never compared", "on"],
    ...Object.entries(LISTS).map(([name, meaning]) => rules[name].length && [name, meaning, names(rules[name])]),
    aliases.length && ["read_as", "These columns are read as others", names(aliases)],
    dropped.length && ["drop", "These columns are never stored", names(dropped)],
  ];
  return table(["Rule", "Meaning", "Value"],
    rows.filter(Boolean).map(([name, meaning, value]) => [h("code", name), meaning, h("strong", value)]));
}

export async function setupPage(root) {
  const { model, rules, next_rules, dropped, columns } = await get("setup");
  const rows = columns.map(({ column, kind, role, compared_with, importance }) => [
    h("strong", text(column)), kind.replaceAll("_", " "), role,
    importance && h("span.line", h("progress", { value: importance.weight }), percent(importance.weight)),
    importance?.effect, compared_with.length > 0 && h("span", names(compared_with)),
  ]);
  fill(root,
    heading("Setup", "What decides which records are one entity."),
    h("div.labelled.page",
      card("Rules in force", "They outrank any score", rulesTable(rules, dropped)),
      next_rules && card("Next rules", "In force once the rematch ends", rulesTable(next_rules, dropped)),
      card("How the columns were read", `By model ${model}, weightiest first`,
        rows.length ? table(["Column", "Kind", "Role", "Weight", "Effect", "Also compared with"], rows) : notice("No records yet"))));
}
