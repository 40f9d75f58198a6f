// One pair at a time, answered from the keyboard.

import { judge, post } from "./api.js";
import { comparison } from "./comparison.js";
import { button, entityLink, fill, h, heading, notice, percent, plural, recordLink, toast } from "./dom.js";

// The server keeps a pair for this id. It is stored only across a reload, or a duplicated tab
// would share it.
const reviewer = sessionStorage.reviewer ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
addEventListener("pageshow", () => delete sessionStorage.reviewer);
addEventListener("pagehide", () => (sessionStorage.reviewer = reviewer));
const answered = [];

export async function reviewPage(root, query, signal) {
  let pair;
  let busy = false;

  async function load(skip) {
    pair = (await post("reviews/next", { reviewer, skip })).pair;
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
      heading("Review", "The most useful pairs come first. An answer outranks any score, and teaches the next model.",
        h("span.tag", `${plural(answered.length, "answer")} given`)),
      h("section.card", pair ? question(pair) : nothing, h("div.answers", buttons)));
  }

  await load();
  draw();
  addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target instanceof HTMLInputElement) return;
    const [, , , possible, action] = actions.find(([key]) => key === event.key.toLowerCase()) ?? [];
    if (possible?.()) perform(action);
  }, { signal });
}

function question({ left, right, score, fields }) {
  const title = (side) => [recordLink(side.key), h("span.muted", " in "), entityLink(side.entity_id)];
  const together = left.entity_id === right.entity_id;
  return [
    h("div.question",
      h("div", h("h2", "Are these the same?"),
        h("span.muted", together ? "They are in one entity now." : "They are in separate entities now.")),
      h("div.score", h("span.muted", "Chance of a match"), h("strong", percent(score)),
        h("div.meter", h("div", { style: { width: percent(score) } })))),
    comparison(title(left), title(right), fields),
  ];
}
