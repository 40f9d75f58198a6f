// Two records side by side: their differences, and each field's weight.

import { h } from "./dom.js";

const MAX_CELLS = 250_000; // longer values are shown unmarked
const words = (text) => text.match(/[\p{L}\p{N}\p{M}]+|\s+|./gsu) ?? [];
const same = (a, b) => a.trim().toLowerCase() === b.trim().toLowerCase();

/** Both lists of pieces as runs, with those outside a longest common subsequence marked. */
function align(a, b, onDifference) {
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      common[i][j] = same(a[i], b[j])
        ? common[i + 1][j + 1] + 1
        : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const [left, right] = [[], []];
  let [i, j, onlyLeft, onlyRight] = [0, 0, "", ""];
  const flush = () => {
    const [l, r] = onDifference(onlyLeft, onlyRight);
    left.push(l);
    right.push(r);
    onlyLeft = onlyRight = "";
  };
  while (i < a.length || j < b.length) {
    if (i < a.length && j < b.length && same(a[i], b[j])) {
      if (onlyLeft || onlyRight) flush();
      left.push(a[i++]);
      right.push(b[j++]);
    } else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) {
      onlyLeft += a[i++];
    } else {
      onlyRight += b[j++];
    }
  }
  flush();
  return { sides: [left, right], shared: common[0][0] };
}

const markWhole = (...texts) => texts.map((text) => text && h("mark", text));

/** A typo is marked by its letters, and another word as a whole. */
function markStretch(left, right) {
  const [a, b] = [[...left], [...right]];
  if (a.length * b.length > MAX_CELLS) return markWhole(left, right);
  const { sides, shared } = align(a, b, markWhole);
  return shared >= 0.7 * Math.max(a.length, b.length) ? sides : markWhole(left, right);
}

function marked(left, right) {
  const [a, b] = [words(left), words(right)];
  if (!left || !right || a.length * b.length > MAX_CELLS) {
    return [left, right].map((text) => text || h("span.absent", "no value"));
  }
  return align(a, b, markStretch).sides;
}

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
  return h("div.scroll", h("table.comparison",
    h("thead", h("tr", h("th", "Field"), h("th", leftTitle), h("th", rightTitle), h("th", legend))),
    h("tbody", fields.map(({ field, left, right, log_odds }) =>
      h("tr",
        h("td.muted", field),
        marked(left, right).map((side) => h("td", side)),
        h("td", weight(log_odds, scale)))))));
}
