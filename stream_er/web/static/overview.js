// The service at a glance.

import { followAlerts, get, pause } from "./api.js";
import { card, compareLink, count, fill, h, heading, notice, percent, plural, recordLink, scoreTag, table } from "./dom.js";
import { modelsCard, trainingProgress } from "./models.js";

const REFRESH_MS = 2000;
const SHOWN_ALERTS = 8;
const RATE_STEPS = 60;

export async function overviewPage(root, query, signal) {
  const [warning, progress, figures, models, feed] = [h("div"), h("div"), h("div.page"), h("div"), h("div")];
  let shownModels;

  async function refresh() {
    const [overview, kept] = await Promise.all([get("overview"), get("models")]);
    fill(figures, overview.records || overview.lag ? summary(overview) : welcome(overview.mode));
    fill(warning, overview.lag === null && h("p.warning", "Kafka does not answer."));
    // Drawn only on a change, so that a button is not replaced under the pointer.
    const state = JSON.stringify([kept, overview.census.retraining_due]);
    if (state !== shownModels) fill(models, modelsCard(kept, overview.census.retraining_due, refresh));
    shownModels = state;
    fill(progress, trainingProgress(kept));
    return overview;
  }

  const { mode } = await refresh();
  const place = h("span.tag", mode === "kafka" ? "Kafka worker" : "Local store");
  fill(root, heading("Overview", "How the stream and its model are doing.", place), warning, figures, progress, models, feed);

  let alerts = [];
  fill(feed, alertsCard(alerts));
  followAlerts(signal, (batch) => {
    alerts = [...batch.reverse(), ...alerts].slice(0, SHOWN_ALERTS);
    fill(feed, alertsCard(alerts));
  });
  for (await pause(REFRESH_MS); !signal.aborted; await pause(REFRESH_MS)) {
    if (document.hidden) continue;
    await refresh().catch((error) =>
      fill(warning, h("p.warning", `${error.message} These figures may be out of date.`)));
  }
}

function welcome(mode) {
  const way = mode === "kafka"
    ? ["Send a file with ", h("code", "stream-er produce FILE")]
    : ["Stop the server and add a file with ", h("code", "stream-er resolve")];
  return h("section.card", notice("No records yet", [way, ", or post some to ", h("code", "/api/records"), "."]));
}

function summary({ records, open_reviews, lag, throughput, census }) {
  const tile = (name, value, note) => h("div.card.tile", h("span.muted", name), h("strong", value), h("small.muted", note));
  const { drift, score_histogram: bins } = census;
  const rates = [...Array(RATE_STEPS - throughput.length).fill(0), ...throughput];
  const step = 1 / bins.length;
  return [
    h("div.tiles",
      tile("Records", count(records), `in ${count(census.entities)} ${census.entities === 1 ? "entity" : "entities"}`),
      tile("Duplicate rate", percent(census.duplicate_rate), "of the records"),
      tile("Review queue", h("a", { href: "#/review" }, count(open_reviews)), `${count(census.judgements)} answered`),
      tile("Throughput", count(Math.round(rates.at(-1))), "records a second"),
      tile("Lag", lag === null ? "–" : count(lag), "messages waiting"),
      tile("Drift", drift === null ? "–" : percent(drift),
        drift === null ? "once a model adapts" : "fewer known words")),
    h("div.columns",
      card("Scores", "Candidate pairs, on a square-root scale",
        bars(bins.map(Math.sqrt), ["0 distinct", "0.5", "match 1"], (at) => ({
          className: at * step < 0.2 ? "low" : at * step < 0.5 ? "unsure" : "high",
          title: `${(at * step).toFixed(2)} to ${((at + 1) * step).toFixed(2)}: ${plural(bins[at], "pair")}`,
        }))),
      card("Throughput", `Peak of ${count(Math.round(Math.max(...rates)))} records a second`,
        bars(rates, ["5 minutes ago", "now"], (at) => ({ title: `${count(rates[at])} records a second` })))),
  ];
}

function bars(values, axis, properties) {
  const top = Math.max(...values) || 1;
  return [
    h("div.bars", values.map((value, at) => h("div", { ...properties(at), style: { height: percent(value / top) } }))),
    h("div.axis.muted", axis.map((label) => h("small", label))),
  ];
}

function alertsCard(alerts) {
  const rows = alerts.map(({ left, right, score, retracted }) => [
    recordLink(left), recordLink(right),
    retracted ? h("span.tag", "retracted") : scoreTag(score),
    compareLink(left, right),
  ]);
  return card("Duplicate alerts", "Live",
    rows.length ? table(["Record", "Matches", "Score", ""], rows) : notice("Listening", "Duplicates appear here as they are found."));
}
