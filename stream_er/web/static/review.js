// One pair at a time, answered from the keyboard.

import { applied, get, judge, pause, post } from "./api.js";
import { question } from "./comparison.js";
import { written } from "./decisions.js";
import { alarm, button, compareLink, field, fill, h, heading, notice, plural } from "./dom.js";
import { expectedPrecision, trainingProgress } from "./models.js";
import { keepName, nameInput, reviewerName } from "./session.js";

const REFRESH_MS = 2000;
const UNSEEN_MS = 450; // a key or a tap that comes sooner was meant for the pair before

// The server keeps a pair for this id. It is stored only across a reload, or a duplicated tab
// would share it.
const reviewer = sessionStorage.reviewer ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
addEventListener("pageshow", () => delete sessionStorage.reviewer);
addEventListener("pagehide", () => (sessionStorage.reviewer = reviewer));
let steps = []; // the pairs that were answered or skipped, each with its `judgement` if it has one

const keysOf = ({ left, right }) => ({ left: left.key, right: right.key });

/** On a keyboard with no Latin letters, the key in that place. */
const letterOf = ({ key, code }) => (/^[ -~]$/.test(key) ? key : code.replace(/^Key/, "")).toLowerCase();

export async function reviewPage(root, query, signal) {
  let pair, enough, failure, timer;
  let [busy, isUnseen] = [false, false];
  const learned = h("div.muted.learned");

  /** What went before is saved, whether or not this fails. */
  async function load(turn) {
    [pair, failure] = [];
    try {
      ({ pair, has_learned_enough: enough } = await post("reviews/next", { reviewer, ...turn }));
    } catch (error) {
      failure = { error, turn };
    }
  }

  async function answer(label) {
    const step = { ...pair, judgement: { label, by: reviewerName() } };
    const lost = (error) => {
      steps = steps.filter((other) => other !== step);
      alarm(`Your answer “${label}” was not saved: ${error.message}. `,
        error.status === 409 && compareLink(step.left.key, step.right.key, "See the pair"));
    };
    let accepted;
    try {
      accepted = await judge(pair, label, step.judgement.by);
    } catch (error) {
      if (!error.isRefusal) return alarm(`${error.message} Your answer may not be saved: give it again.`);
      lost(error);
      return load();
    }
    steps.push(step);
    step.isWaiting = !accepted.applied;
    applied(accepted).catch(lost).then(() => {
      step.isWaiting = false;
      drawTally();
    });
    await load(accepted.applied ? {} : { answered: keysOf(step) });
  }

  async function skip() {
    steps.push(pair);
    await load({ skip: keysOf(pair) });
  }

  /** The server takes back the answer only if it is still this reviewer's. */
  async function undo() {
    const step = steps.pop();
    if (step.judgement) {
      const write = judge(step, null, step.judgement.by);
      write.catch((error) => error.isRefusal || steps.push(step));
      if (!(await written(write))) return;
    }
    await load({ resume: keysOf(step) });
  }

  const actions = [
    ["m", "Match", ".good", () => pair, () => answer("match")],
    ["d", "Distinct", ".bad", () => pair, () => answer("distinct")],
    ["s", "Skip", "", () => pair, skip],
    ["u", "Undo", "", () => steps.length, undo],
  ];

  async function perform(action) {
    if (busy || isUnseen) return;
    root.ariaBusy = busy = true;
    await action();
    root.ariaBusy = busy = false;
    if (signal.aborted) return;
    draw();
    scrollTo(0, 0);
    root.dataset.unseen = isUnseen = true;
    clearTimeout(timer);
    timer = setTimeout(() => (root.dataset.unseen = isUnseen = false), UNSEEN_MS);
  }

  const tally = h("span.tag");

  function drawTally() {
    const [given, waiting] = ["judgement", "isWaiting"].map((mark) => steps.filter((step) => step[mark]).length);
    fill(tally, `${plural(given, "answer")} given`, waiting > 0 && `, ${waiting} waiting for the worker`);
  }

  function draw() {
    const buttons = actions.map(([key, label, style, possible, action]) =>
      h(`button${style}`, { disabled: !possible(), onclick: () => perform(action) },
        label, h("kbd", key.toUpperCase())));
    const again = (label) => button("", label, () => perform(() => load(failure?.turn)));
    const nothing = failure
      ? notice("The next pair could not load", `${failure.error.message} Your answers are saved.`, again("Try again"))
      : notice("Nothing to review",
        "Every pair is answered, skipped or with another reviewer. More come as records arrive.", again("Look again"));
    drawTally();
    fill(root,
      heading("Review", "The most useful pairs come first, and the model learns from your answers.", tally),
      h("section.card", pair ? question(pair) : nothing, h("div.answers", buttons)),
      enough && h("p.warning", "More answers have stopped helping: the last ten changed almost nothing."),
      learned);
  }

  // Before any pair is shown, so that no shortcut is typed into the name.
  if (!reviewerName()) await introduce(root);
  await load();
  draw();
  addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.querySelector("dialog")) return;
    const [, , , possible, action] = actions.find(([key]) => key === letterOf(event)) ?? [];
    if (possible?.()) perform(action);
  }, { signal });
  for (; !signal.aborted; await pause(REFRESH_MS)) {
    if (!document.hidden) await get("models").then((models) => fill(learned, progress(models)), () => {});
  }
}

function introduce(root) {
  const input = nameInput();
  const form = h("form.page", h("h2", "Who is reviewing?"), h("p.muted", "Your name is kept with your answers."),
    field("Your name", input), h("button.primary", "Start"));
  fill(root, h("section.card.narrow", form));
  input.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      keepName(input);
      fill(root, h("p.loading", "Loading…"));
      resolve();
    };
  });
}

function progress(models) {
  const { in_use, pinned, versions, candidate } = models;
  const model = versions.find(({ version }) => version === in_use);
  const facts = [
    model && `The model in use has learned from ${plural(model.label_count, "answer")}.`,
    model?.assessment?.links && `${expectedPrecision(model.assessment)}.`,
    pinned && "It is pinned, so it will not retrain.",
    candidate && "A newer one waits for approval, in the overview.",
  ];
  return [h("p", facts.filter(Boolean).join(" ")), trainingProgress(models)];
}
