// Who is at this tab: a name for the history, and the server's token. Neither is shared with other tabs.

import { ask, field, h } from "./dom.js";

const [nameButton, signOutButton] = ["reviewer", "sign-out"].map((id) => document.getElementById(id));
let signingIn;

export const reviewerName = () => sessionStorage.name ?? "";

/** It takes no blank name. `keepName` stores what was typed. */
export const nameInput = () =>
  h("input", { value: reviewerName(), required: true, pattern: ".*\\S.*", maxLength: 100, dir: "auto" });

export function keepName(input) {
  sessionStorage.name = input.value.trim();
  draw();
}

async function askName() {
  const input = nameInput();
  if (await ask("Your name is kept with what you decide", field("Your name", input), "Save")) keepName(input);
  document.activeElement.blur(); // or Enter and Space would open this again
}

/** Empty if the person declines to give one. */
export async function requiredName() {
  if (!reviewerName()) await askName();
  return reviewerName();
}

/** Every request that was refused waits for the one prompt. */
export function signIn() {
  async function prompt() {
    const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
    const reason = sessionStorage.token ? "That token was refused." : "This server needs its token.";
    await ask("Sign in", [h("p.muted", reason), field("Token", input)], "Sign in", { canCancel: false });
    sessionStorage.token = input.value.trim();
    signingIn = undefined;
    draw();
  }
  return (signingIn ??= prompt());
}

function draw() {
  nameButton.textContent = reviewerName() || "Your name";
  signOutButton.hidden = !sessionStorage.token;
}

nameButton.onclick = askName;
signOutButton.onclick = () => {
  sessionStorage.clear();
  history.replaceState(null, "", location.pathname);
  location.reload(); // so that no record stays on the screen
};
draw();
