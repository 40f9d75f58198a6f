// Two records side by side: their differences, and each field's weight.

import { markDifferences } from "./differences.js";
import { entityLink, h, percent, recordLink, text } from "./dom.js";

const marked = (left, right) =>
  left && right ? markDifferences(left, right) : [left, right].map((value) => value || h("span.absent", "no value"));

function weight(logOdds, scale) {
  const width = `${(50 * Math.abs(logOdds)) / scale}%`;
  const side = logOdds < 0 ? "against" : "for";
  return h("div.weight",
    h("div.track", h(`div.${side}`, { style: { width } })),
    h("span", `${logOdds <= -0.05 ? "−" : "+"}${Math.abs(logOdds).toFixed(1)}`));
}

export function comparison(leftTitle, rightTitle, fields) {
  const scale = Math.max(2, ...fields.map((field) => Math.abs(field.log_odds)));
  const legend = h("div.legend", { title: "What the field adds to the log-odds of a match" },
    h("span", "◂ distinct"), h("span", "match ▸"));
  return h("table.comparison",
    h("thead", h("tr", h("th", "Column"), h("th", leftTitle), h("th", rightTitle), h("th", legend))),
    h("tbody", fields.map(({ columns, left, right, log_odds }) =>
      h("tr",
        h("td.muted", columns.map((name, at) => [at > 0 && " / ", text(name)])),
        marked(left, right).map((side) => h("td", { dir: "auto" }, side)),
        h("td", weight(log_odds, scale))))));
}

/** A pair from `compare` or `reviews/next`, as a question. */
export function question({ left, right, score, fields, reason, judgement }) {
  const title = (side) => [recordLink(side.key), h("span.muted", " in "), entityLink(side.entity_id)];
  const standing = left.entity_id === right.entity_id ? "They are in one entity now." : "They are in separate entities now.";
  return [
    h("div.question",
      h("div", h("h2", "Are these the same?"), h("span.muted", standing, judgement && [" ", judgedBy(judgement), "."])),
      h("div.score", h("span.muted", "Chance of a match"), h("strong", percent(score)),
        h("div.meter", h("div", { style: { width: percent(score) } })))),
    reason && h("p.warning", `Two rules clash: ${reason}.`),
    comparison(title(left), title(right), fields),
  ];
}

export const judgedBy = ({ label, by }) => [`Judged ${label}`, by && [" by ", text(by)]];
