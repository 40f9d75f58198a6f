// Model versions, with retraining and rollback.

import { post } from "./api.js";
import { button, card, count, h, percent, plural, table } from "./dom.js";

function quality(estimate) {
  if (!estimate) return h("span.absent", "no pairs to go by");
  if (estimate.basis === "unseen_labels") {
    const { errors, label_count, predecessor_errors } = estimate;
    return [`${plural(errors, "error")} in ${plural(label_count, "unseen label")}`,
      h("small.muted", `The model before it made ${count(predecessor_errors)}`)];
  }
  return [`Precision ${percent(estimate.precision)}, recall ${percent(estimate.recall)}`,
    h("small.muted", "Its own expectation, not measured with labels")];
}

export function modelsCard(models, due, refresh) {
  const { in_use, next, pinned, training, versions } = models;
  const act = (path, body) => async () => {
    await post(path, body);
    await refresh();
  };
  const number = (version) => parseInt(version);

  function standing(version) {
    if (version === next && next !== in_use) {
      return h("span.tag", `rematching, ${count(models.records_to_rematch)} to go`);
    }
    if (version === in_use) return h("span.tag.good", pinned && next === in_use ? "in use, pinned" : "in use");
    const label = number(version) < number(in_use) ? "Roll back" : "Use";
    const question = `Rematch every record with model ${version}, and pin it? Entities may change.`;
    return button(".small", label, () => confirm(question) && act("models/rollback", { version })());
  }

  const rows = versions.map((model) => [
    h("span.key", model.version),
    [model.record_count ? `${plural(model.record_count, "record")}, ${plural(model.label_count, "label")}` : "Public data sets",
      h("small.muted", model.reason.split(";")[0].replace(/^./, (first) => first.toUpperCase()))],
    quality(model.quality),
    standing(model.version),
  ]);
  const retrain = button(".primary", training.running ? "Training…" : pinned ? "Unpin and retrain" : "Retrain",
    act("models/retrain"));
  retrain.disabled = training.running;
  return card("Models", due && `Retraining is due: ${due}`,
    table(["Version", "Learned from", "Estimated quality", ""], rows),
    h("div.line.footer", retrain, h("span.muted", training.note)));
}
