// The way to the server. The token is a header and never a cookie, so no other site can use it.

export class ApiError extends Error {
  constructor(status, message) {
    super(message.replace(/^./, (letter) => letter.toUpperCase()));
    this.status = status;
  }
}

export const reviewerName = () => document.getElementById("reviewer").value.trim();
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function send(path, options = {}) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new ApiError(0, "The server does not answer.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ error: `status ${response.status}` }));
  throw new ApiError(response.status, problem.error);
}

export const get = async (path) => (await send(path)).json();

export const post = async (path, body = {}) =>
  (await send(path, { method: "POST", body: JSON.stringify(body) })).json();

export const judge = (left, right, label) =>
  post("judgements", { left, right, label, by: reviewerName() });

/** Calls `onAlerts` with each batch of the live feed. EventSource could not send the token. */
export async function followAlerts(signal, onAlerts) {
  while (!signal.aborted) {
    try {
      const response = await send("alerts", { signal });
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let unfinished = "";
      for (let part; !(part = await reader.read()).done; ) {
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
