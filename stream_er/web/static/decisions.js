// Splitting, joining and undoing: each is confirmed, and waited for until it is applied.

import { applied, post } from "./api.js";
import { alarm, ask, field, h } from "./dom.js";
import { keepName, nameInput, reviewerName } from "./session.js";

/** Gives true once a write that may have answered 202 is applied. */
export async function written(write) {
  let waiting;
  try {
    const accepted = await write;
    if (!accepted.applied) waiting = alarm("Saved. The worker is behind, and has yet to apply it.");
    await applied(accepted);
    return true;
  } catch (error) {
    if (error.isRefusal) alarm(`Nothing was changed: ${error.message}.`);
    else alarm(`${error.message} Reload the page to see whether the change was made.`);
    return false;
  } finally {
    waiting?.remove();
  }
}

/** Asks who and why, and then posts. Gives whether the change was made. */
export async function decide(path, body, { title, effect, verb }) {
  const [name, note] = [nameInput(), h("input", { maxLength: 2000, dir: "auto" })];
  (reviewerName() ? note : name).autofocus = true;
  const fields = [h("p.muted", effect), field("Your name", name), field("Note, for the history (optional)", note)];
  if (!(await ask(title, fields, verb))) return false;
  keepName(name);
  return written(post(path, { ...body, by: reviewerName(), note: note.value.trim() }));
}
