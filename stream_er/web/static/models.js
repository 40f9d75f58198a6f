// Model versions, with retraining and rollback.

import { post } from "./api.js";
import { button, card, count, fill, h, percent, plural, recordLink, table } from "./dom.js";
import { explainRoute } from "./explain.js";

export function expectedPrecision({ precision, precision_interval: bounds }) {
  return `Expected precision ${percent(precision)}${bounds ? ` (${bounds.map(percent).join(" to ")})` : ""}`;
}

function quality({ quality: estimate, assessment }) {
  if (!estimate) return h("span.absent", "no pairs to go by");
  if (estimate.basis === "unseen_labels") {
    const links = (all, wrong) => `${count(all)} (about ${count(wrong)} false)`;
    return [assessment && expectedPrecision(assessment),
      h("small.muted", `By ${plural(estimate.label_count, "unseen label")}: `,
        `adds ${links(estimate.added_links, estimate.added_false)} and `,
        `drops ${links(estimate.dropped_links, estimate.dropped_false)} of a sample's links`)];
  }
  return [assessment?.links ? expectedPrecision(assessment)
    : `Precision ${percent(estimate.precision)}, recall ${percent(estimate.recall)}`,
  h("small.muted", "Its own expectation, not measured with labels")];
}

function previewed({ entities_before, entities_after, merges, splits }) {
  const examples = (verb, { examples }) => examples.map(([left, right]) =>
    h("p", `${verb} `, recordLink(left), " and ", recordLink(right), " ",
      h("a", { href: explainRoute(left, right) }, "Compare")));
  return [
    h("p", `Entities: ${count(entities_before)} before and ${count(entities_after)} after. `,
      `${count(merges.count)} formed by merging, and ${count(splits.count)} split.`),
    examples("Merges", merges), examples("Splits", splits)];
}

function candidateNotice({ version, objection }, act) {
  const result = h("div");
  async function preview() {
    fill(result, h("p.muted", "Rematching a copy of the store…"));
    let changes;
    try {
      while (!changes && result.isConnected) ({ changes } = await post("models/preview", { version }));
    } finally {
      fill(result, changes && previewed(changes));
    }
  }
  return h("div.candidate",
    h("p.warning", `Model ${version} waits for approval${objection && `, as ${objection}`}.`),
    h("div.line.footer", button("", "Preview", preview),
      button(".good", "Approve", act("models/approve", { version })),
      button(".bad", "Reject", act("models/reject", { version }))),
    result);
}

export function modelsCard(models, due, refresh) {
  const { in_use, next, pinned, training, versions, candidate } = models;
  const act = (path, body) => async () => {
    await post(path, body);
    await refresh();
  };
  const number = (version) => parseInt(version);

  function standing(version) {
    if (version === candidate?.version) return h("span.tag", "waiting");
    if (version === next && next !== in_use) {
      return h("span.tag", `rematching, ${count(models.records_to_rematch)} to go`);
    }
    if (version === in_use) return h("span.tag.good", pinned && next === in_use ? "in use, pinned" : "in use");
    const label = number(version) < number(in_use) ? "Roll back" : "Use";
    const question = `Rematch every record with model ${version}, and pin it? Entities may change.`;
    return button(".small", label, () => confirm(question) && act("models/rollback", { version })());
  }

  const rows = [candidate, ...versions].filter(Boolean).map((model) => [
    h("span.key", model.version),
    [model.record_count ? `${plural(model.record_count, "record")}, ${plural(model.label_count, "label")}` : "Public data sets",
      h("small.muted", model.reason.split(";")[0].replace(/^./, (first) => first.toUpperCase()))],
    quality(model),
    standing(model.version),
  ]);
  const retrain = button(".primary", training.running ? "Training…" : pinned ? "Unpin and retrain" : "Retrain",
    act("models/retrain"));
  retrain.disabled = training.running;
  return card("Models", due && !candidate && `Retraining is due: ${due}`,
    table(["Version", "Learned from", "Estimated quality", ""], rows),
    candidate && candidateNotice(candidate, act),
    h("div.line.footer", retrain, h("span.muted", training.note)));
}
