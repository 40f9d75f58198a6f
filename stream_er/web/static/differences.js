// Marking where two texts differ, in any script: by words, and within a typo by graphemes.

import { count, h } from "./dom.js";

const MAX_EDITS = 1500; // the search for fewest edits needs their square in memory
const [LONG_RUN, CONTEXT] = [80, 20]; // in words and spaces
const TYPO_SHARE = 0.7;

const [words, graphemes] = ["word", "grapheme"].map((granularity) => {
  const segmenter = new Intl.Segmenter(undefined, { granularity });
  return (text) => Array.from(segmenter.segment(text), ({ segment }) => segment);
});
const plain = (piece) => piece.trim().toLowerCase().normalize();

/** The places of a longest common subsequence, by Myers's algorithm. None if it is too far to find. */
function common(a, b) {
  // By number of edits, and by diagonal (i - j + edits) / 2: the furthest i, and where it set out.
  const rounds = [];
  for (let edits = 0; edits <= MAX_EDITS; edits++) {
    const [before, reach, starts] = [rounds.at(-1)?.reach, new Int32Array(edits + 1), new Int32Array(edits + 1)];
    rounds.push({ reach, starts });
    for (let at = 0; at <= edits; at++) {
      let i = (starts[at] = edits && Math.max(before[at] ?? -1, (before[at - 1] ?? -2) + 1));
      let j = i + edits - 2 * at;
      while (i < a.length && j < b.length && a[i] === b[j]) [i, j] = [i + 1, j + 1];
      reach[at] = i;
      if (i >= a.length && j >= b.length) return pathBack(rounds, at);
    }
  }
}

function pathBack(rounds, at) {
  const places = [];
  for (let edits = rounds.length - 1; edits >= 0; edits--) {
    const { reach, starts } = rounds[edits];
    for (let i = reach[at] - 1; i >= starts[at]; i--) places.push([i, i + edits - 2 * at]);
    if (rounds[edits - 1]?.reach[at] !== starts[at]) at--;
  }
  return places.reverse();
}

/** Both sides' nodes. `mark` makes those of each stretch between the `shared` places. */
function interleave(a, b, shared, mark) {
  const sides = [[], []];
  let [i, j, runs] = [0, 0, [[], []]];
  for (const [nextI, nextJ] of [...shared, [a.length, b.length]]) {
    if (nextI > i || nextJ > j || nextI === a.length) {
      const marks = mark(a.slice(i, nextI).join(""), b.slice(j, nextJ).join(""));
      sides.forEach((side, at) => side.push(folded(runs[at]), marks[at]));
      runs = [[], []];
    }
    runs[0].push(a[nextI]);
    runs[1].push(b[nextJ]);
    [i, j] = [nextI + 1, nextJ + 1];
  }
  return sides;
}

/** A long stretch that both texts have would push their differences off the screen. */
function folded(run) {
  if (run.length < LONG_RUN) return run.join("");
  const middle = run.slice(CONTEXT, -CONTEXT).join("");
  const more = h("button.small", { onclick: () => more.replaceWith(middle) }, `${count(middle.length)} equal characters`);
  return [run.slice(0, CONTEXT).join(""), more, run.slice(-CONTEXT).join("")];
}

const markWhole = (...texts) => texts.map((text) => (text.trim() ? h("mark", text) : text));

/** A typo is marked by its graphemes, and another word as a whole. */
function markStretch(left, right) {
  const [a, b] = [graphemes(left), graphemes(right)];
  const shared = common(a.map(plain), b.map(plain)) ?? [];
  const longer = Math.max(a.length, b.length);
  const isTypo = shared.length && shared.length >= Math.min(TYPO_SHARE * longer, longer - 1);
  return isTypo ? interleave(a, b, shared, markWhole) : markWhole(left, right);
}

/** The nodes for each of two texts. Letter case, spacing and Unicode form are no difference. */
export function markDifferences(left, right) {
  const [a, b] = [words(left), words(right)];
  const shared = common(a.map(plain), b.map(plain));
  if (shared) return interleave(a, b, shared, markStretch);
  return [[a, b], [b, a]].map(([ours, theirs]) => {
    const known = new Set(theirs.map(plain));
    return [ours.map((word) => (known.has(plain(word)) ? word : markWhole(word)))];
  });
}
