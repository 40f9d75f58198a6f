// The way to the server. The token is a header and never a cookie, so no other site can use it.

import { signIn } from "./session.js";

// The first request after an installation may wait a minute for kernels to compile.
const [SLOW_MS, HUNG_MS, RECEIPT_MS] = [8000, 120_000, 1000];

export class ApiError extends Error {
  constructor(status, message) {
    // Not if it starts with a key, or with someone's name.
    super(status === 409 ? message : message.replace(/^./, (letter) => letter.toUpperCase()));
    this.status = status;
  }

  /** Otherwise a write may have taken effect. */
  get isRefusal() {
    return this.status >= 400 && this.status < 500;
  }
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const slow = new Set();

/** Gives up on a server that has hung, and says so long before. */
async function watched(request) {
  const giveUp = new AbortController();
  const mark = (isSlow) => {
    slow[isSlow ? "add" : "delete"](giveUp);
    document.getElementById("slow").hidden = !slow.size;
  };
  const timers = [setTimeout(mark, SLOW_MS, true), setTimeout(() => giveUp.abort(), HUNG_MS)];
  try {
    return await request(giveUp.signal);
  } catch {
    throw new ApiError(0, "The server does not answer.");
  } finally {
    timers.forEach(clearTimeout);
    mark(false);
  }
}

function headers() {
  const token = sessionStorage.token && { Authorization: `Bearer ${sessionStorage.token}` };
  return { "Content-Type": "application/json", ...token };
}

async function send(path, options) {
  const token = sessionStorage.token;
  const [response, body] = await watched(async (signal) => {
    const response = await fetch(`api/${path}`, { ...options, signal, headers: headers() });
    return [response, await response.text()];
  });
  if (response.ok) return JSON.parse(body);
  if (response.status === 401) {
    if (sessionStorage.token === token) await signIn();
    return send(path, options);
  }
  const isOurs = response.headers.get("Content-Type")?.startsWith("application/json");
  throw new ApiError(response.status, (isOurs && JSON.parse(body).error) || `status ${response.status}`);
}

export const get = (path) => send(path);
export const post = (path, body = {}) => send(path, { method: "POST", body: JSON.stringify(body) });

/** Waits until a write that answered 202 is applied, and throws if it is then refused. */
export async function applied({ applied: isApplied, receipt }) {
  while (!isApplied) {
    await pause(RECEIPT_MS);
    isApplied = await get(`receipts/${receipt}`).then((outcome) => outcome.applied, (error) => {
      if (error.isRefusal) throw error;
    });
  }
}

/** Judges a pair from `compare` or `reviews/next`, unless it is no longer as that gave it. */
export function judge({ left, right, judgement }, label, by) {
  const versions = label && [left.version, right.version];
  const if_unchanged = { versions, label: judgement?.label, by: judgement?.by };
  return post("judgements", { left: left.key, right: right.key, label, by, if_unchanged });
}

/** Calls `onAlerts` with each batch of the live feed. EventSource could not send the token. */
export async function followAlerts(signal, onAlerts) {
  while (!signal.aborted) {
    try {
      const response = await fetch("api/alerts", { signal, headers: headers() });
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let unfinished = "";
      for (let part; response.ok && !(part = await reader.read()).done; ) {
        const lines = (unfinished + part.value).split("\n");
        unfinished = lines.pop();
        const events = lines.filter((line) => line.startsWith("data: "));
        onAlerts(events.map((line) => JSON.parse(line.slice(6))).filter((event) => event.left));
      }
    } catch {
      // The page's own requests show that the server is away.
    }
    await pause(3000);
  }
}
