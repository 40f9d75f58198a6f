// Why two records are together, or apart.

import { post } from "./api.js";
import { comparison } from "./comparison.js";
import { card, fill, heading, percent, recordLink, route } from "./dom.js";

export const explainRoute = (left, right) => route("explain", { pair: JSON.stringify({ left, right }) });

export async function explainPage(root, query) {
  const { together, summary, steps } = await post("explain", JSON.parse(query.get("pair")));
  fill(root,
    heading(together ? "Why these are one entity" : "Why these are apart", summary),
    steps.map(({ left, right, score, judgement, fields }) =>
      card(`Chance of a match: ${percent(score)}`,
        judgement && `Judged ${judgement.label}${judgement.by && ` by ${judgement.by}`}`,
        comparison(recordLink(left), recordLink(right), fields))));
}
