// Any two records: why they are together or apart, and judging or joining them.

import { judge, post } from "./api.js";
import { comparison, judgedBy, question } from "./comparison.js";
import { decide, written } from "./decisions.js";
import { alarm, button, card, explainRoute, field, fill, h, heading, keyText, percent, recordLink, toast } from "./dom.js";
import { requiredName, reviewerName } from "./session.js";

/** The record that `source:id` or an id alone names, or the first of an entity. */
export async function recordNamed(name) {
  const keys = (await post("find", { text: name })).found.map(({ record }) => record.key);
  const named = keys.find((key) => keyText(key) === name) ?? (/^e\d+$/.test(name) && keys[0]);
  const holders = named ? [named] : keys.filter((key) => key.id === name);
  if (!holders.length) throw new Error(`There is no record or entity “${name}”.`);
  if (holders.length > 1) throw new Error(`Several sources have “${name}”. Give one, as in ${keyText(holders[0])}.`);
  return holders[0];
}

export const recordInput = (value = "") =>
  h("input", { value, required: true, dir: "auto", placeholder: "source:id, or an entity id" });

/** A form that opens the comparison of the two keys that `keys` gives. */
export function compareForm(keys, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    Promise.all(keys()).then((pair) => (location.hash = explainRoute(...pair)), (error) => alarm(error.message));
  };
  return h("form.line.chooser", { onsubmit }, fields, h("button", "Compare"));
}

export async function explainPage(root, query) {
  const keys = JSON.parse(query.get("pair"));
  const inputs = [keys?.left, keys?.right].map((key) => recordInput(key && keyText(key)));
  const chooser = compareForm(() => inputs.map((input) => recordNamed(input.value.trim())),
    field("One record", inputs[0]), field("Another", inputs[1]));
  if (!keys) return fill(root, heading("Compare", "See why any two records are together or apart, and judge them."), chooser);

  async function draw() {
    const [pair, { together, summary, steps }] = await Promise.all([post("compare", keys), post("explain", keys)]);
    fill(root,
      heading(together ? "Why these are one entity" : "Why these are apart", summary),
      h("section.card", question(pair), h("div.answers", answers(pair, draw))),
      steps.length > 1 && steps.map(({ left, right, score, judgement, fields }, at) =>
        card(`Link ${at + 1}: ${percent(score)}`, judgement && judgedBy(judgement),
          comparison(recordLink(left), recordLink(right), fields))),
      chooser);
  }

  await draw();
}

function answers(pair, draw) {
  const { left, right, judgement } = pair;
  const answer = (label, told) => async () => {
    const by = await requiredName();
    if (by && (await written(judge(pair, label, by)))) toast(told);
    await draw();
  };
  async function join() {
    const title = `Join ${left.entity_id} and ${right.entity_id}?`;
    const effect = "All their records become one entity, and no other record moves. You can undo this from its page.";
    if (await decide("join", { left: left.key, right: right.key }, { title, effect, verb: "Join" })) toast("Joined.");
    await draw();
  }
  // Each keeps its place, so that the second tap of a double one cannot land on another answer.
  return [
    [".good", "Match", answer("match", "Judged a match."), judgement?.label !== "match"],
    [".bad", "Distinct", answer("distinct", "Judged distinct."), judgement?.label !== "distinct"],
    ["", "Undo my answer", answer(null, "Undone."), judgement?.by && judgement.by === reviewerName()],
    ["", "Join their entities", join, left.entity_id !== right.entity_id],
  ].map(([style, label, action, isPossible]) => Object.assign(button(style, label, action), { disabled: !isPossible }));
}
