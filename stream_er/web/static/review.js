// One pair at a time, answered from the keyboard.

import { get, judge, pause, post } from "./api.js";
import { comparison } from "./comparison.js";
import { button, entityLink, fill, h, heading, notice, percent, plural, recordLink, toast } from "./dom.js";
import { expectedPrecision } from "./models.js";

const REFRESH_MS = 2000;

// The server keeps a pair for this id. It is stored only across a reload, or a duplicated tab
// would share it.
const reviewer = sessionStorage.reviewer ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
addEventListener("pageshow", () => delete sessionStorage.reviewer);
addEventListener("pagehide", () => (sessionStorage.reviewer = reviewer));
const answered = [];

export async function reviewPage(root, query, signal) {
  let pair;
  let enough;
  let busy = false;
  const learned = h("p.muted.learned");

  async function load(skip) {
    ({ pair, has_learned_enough: enough } = await post("reviews/next", { reviewer, skip }));
  }

  async function answer(label) {
    const keys = { left: pair.left.key, right: pair.right.key };
    const { applied } = await judge(keys.left, keys.right, label);
    answered.push(keys);
    if (!applied) toast("Saved. The worker is behind, and has yet to apply it.");
    await load(applied ? undefined : keys);
  }

  async function undo() {
    const { left, right } = answered.at(-1);
    await judge(left, right, null).catch((error) => {
      if (error.status !== 404) throw error; // a deleted record takes its judgements with it
    });
    answered.pop();
    await load();
  }

  const actions = [
    ["m", "Match", ".good", () => pair, () => answer("match")],
    ["d", "Distinct", ".bad", () => pair, () => answer("distinct")],
    ["s", "Skip", "", () => pair, () => load({ left: pair.left.key, right: pair.right.key })],
    ["u", "Undo", "", () => answered.length, undo],
  ];

  // Keys pressed while the next pair loads are dropped, or they would answer it unseen.
  async function perform(action) {
    if (busy) return;
    root.ariaBusy = busy = true;
    await action().catch((error) => toast(error.message));
    root.ariaBusy = busy = false;
    draw();
  }

  function draw() {
    const buttons = actions.map(([key, label, style, possible, action]) =>
      h(`button${style}`, { disabled: !possible(), onclick: () => perform(action) },
        label, h("kbd", key.toUpperCase())));
    const nothing = notice("Nothing to review",
      "Every pair is answered, skipped or with another reviewer. More come as records arrive.",
      button("", "Look again", () => perform(load)));
    fill(root,
      heading("Review", "The most useful pairs come first. Each answer picks the next question, and the model retrains by itself.",
        h("span.tag", `${plural(answered.length, "answer")} given`)),
      h("section.card", pair ? question(pair) : nothing, h("div.answers", buttons)),
      enough && h("p.warning", "More answers have stopped helping: the last ten changed almost nothing."),
      learned);
  }

  await load();
  draw();
  addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target instanceof HTMLInputElement) return;
    const [, , , possible, action] = actions.find(([key]) => key === event.key.toLowerCase()) ?? [];
    if (possible?.()) perform(action);
  }, { signal });
  for (; !signal.aborted; await pause(REFRESH_MS)) {
    if (!document.hidden) await get("models").then((models) => fill(learned, progress(models)), () => {});
  }
}

function progress({ in_use, next, pinned, training, versions, candidate }) {
  const model = versions.find(({ version }) => version === in_use);
  return [
    model && `The model in use has learned from ${plural(model.label_count, "answer")}.`,
    model?.assessment?.links && `${expectedPrecision(model.assessment)}.`,
    (training.running || next !== in_use) && "Learning from the latest…",
    pinned && "It is pinned, so it will not retrain.",
    candidate && "A newer one waits for approval, in the overview.",
  ].filter(Boolean).join(" ");
}

function question({ left, right, score, fields, reason }) {
  const title = (side) => [recordLink(side.key), h("span.muted", " in "), entityLink(side.entity_id)];
  const together = left.entity_id === right.entity_id;
  return [
    h("div.question",
      h("div", h("h2", "Are these the same?"),
        h("span.muted", together ? "They are in one entity now." : "They are in separate entities now.")),
      h("div.score", h("span.muted", "Chance of a match"), h("strong", percent(score)),
        h("div.meter", h("div", { style: { width: percent(score) } })))),
    reason && h("p.warning", `Two rules clash: ${reason}.`),
    comparison(title(left), title(right), fields),
  ];
}
