// Model versions, with retraining and rollback.

import { post } from "./api.js";
import { button, card, compareLink, count, fill, h, percent, plural, recordLink, table } from "./dom.js";

export function expectedPrecision({ precision, precision_interval: bounds }) {
  return `Expected precision ${percent(precision)}${bounds ? ` (${bounds.map(percent).join(" to ")})` : ""}`;
}

/** Training has no steps to count, so its bar goes by how long the one before took. */
export function trainingProgress({ training, in_use, next, records, records_to_rematch }) {
  const bar = (label, share) => h("label.line.progress", h("progress", share === undefined ? {} : { value: share }), label);
  const seconds = Math.max(0, Math.round(Date.now() / 1000 - training.started_at));
  const last = training.last_seconds;
  return [
    training.running && bar([`Training for ${count(seconds)} s`, last > 0 && `; the last took ${count(Math.ceil(last))} s`],
      seconds < last ? seconds / last : undefined),
    next !== in_use && bar(`Rematching with model ${next}: ${count(records - records_to_rematch)} of ${plural(records, "record")}`,
      1 - records_to_rematch / (records || 1)),
  ];
}

function quality({ quality: estimate, assessment }) {
  if (!estimate) return h("span.absent", "no pairs to go by");
  if (estimate.basis === "unseen_labels") {
    const links = (all, wrong) => `${count(all)} (about ${count(wrong)} false)`;
    return [assessment && expectedPrecision(assessment),
      h("small.muted", `Against ${estimate.predecessor ? `model ${estimate.predecessor}` : "the model then in use"}, `,
        `by ${plural(estimate.label_count, "unseen label")}: `,
        `adds ${links(estimate.added_links, estimate.added_false)} and `,
        `drops ${links(estimate.dropped_links, estimate.dropped_false)} of a sample's links`)];
  }
  return [assessment?.links ? expectedPrecision(assessment)
    : `Precision ${percent(estimate.precision)}, recall ${percent(estimate.recall)}`,
  h("small.muted", "Its own expectation, not measured with labels")];
}

function previewed({ entities_before, entities_after, merges, splits }, in_use) {
  const examples = (verb, { examples }) => examples.map(([left, right]) =>
    h("p", `${verb} `, recordLink(left), " and ", recordLink(right), " ",
      compareLink(left, right, "Compare")));
  return [
    h("p", `Entities: ${count(entities_before)} under model ${in_use}, and ${count(entities_after)} under this one. `,
      `${count(merges.count)} formed by merging, and ${count(splits.count)} split.`),
    examples("Merges", merges), examples("Splits", splits)];
}

let shownPreview; // it outlasts the card, which is drawn again whenever a model's standing changes

function candidateNotice({ version, objection }, in_use, act) {
  if (shownPreview?.version !== version) shownPreview = { version, result: h("div") };
  const { result } = shownPreview;
  async function preview() {
    fill(result, h("p.muted", "Rematching a copy of the store…"));
    let changes;
    try {
      while (!changes && result.isConnected) ({ changes } = await post("models/preview", { version }));
    } finally {
      fill(result, changes && previewed(changes, in_use));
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
    if (version === next && next !== in_use) return h("span.tag", "rematching");
    if (version === in_use) return h("span.tag.good", pinned && next === in_use ? "in use, pinned" : "in use");
    const label = number(version) < number(in_use) ? "Roll back" : "Use";
    const question = `Rematch every record with model ${version}, and pin it? Entities may change.`;
    return button(".small", label, () => confirm(question) && act("models/rollback", { version })());
  }

  const rows = [candidate, ...versions].filter(Boolean).map((model) => [
    h("span.key.whole", model.version),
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
    candidate && candidateNotice(candidate, in_use, act),
    h("div.line.footer", retrain, h("span.muted", training.note)));
}
