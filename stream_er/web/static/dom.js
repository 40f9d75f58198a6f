// Building pages. Strings only ever become text nodes, so a record cannot become markup.

/** `h("p.note", {title: "…"}, "text", child)`. The properties are optional. */
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    const { style, ...properties } = children.shift();
    Object.assign(element, properties);
    Object.assign(element.style, style);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const count = (number) => number.toLocaleString("en");
export const percent = (share) => `${(share * 100).toFixed(1)}%`;
export const plural = (number, word) => `${count(number)} ${word}${number === 1 ? "" : "s"}`;
export const keyText = (key) => `${key.source}:${key.id}`;
export const route = (page, query) => `#/${page}?${new URLSearchParams(query)}`;

export const recordLink = (key) => h("a.key", { href: route("entity", key) }, keyText(key));
export const entityLink = (id) => h("a.key", { href: route("entity", { entity: id }) }, id);
export const scoreTag = (score) => h(`span.tag.${score >= 0.5 ? "good" : "bad"}`, score.toFixed(2));

export const heading = (title, note, ...actions) =>
  h("div.heading", h("div", h("h1", title), h("p.muted", note)), h("div.actions", actions));

export const card = (title, note, ...body) =>
  h("section.card", h("div.card-title", h("h2", title), h("span.muted", note)), body);

export const notice = (title, ...body) =>
  h("div.notice", h("h3", title), body.map((part) => h("p.muted", part)));

export const table = (columns, rows) =>
  h("div.scroll", h("table",
    h("thead", h("tr", columns.map((name) => h("th", name)))),
    h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell)))))));

let toastTimer;

export function toast(message, action) {
  const box = fill(document.getElementById("toast"), message, action);
  box.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), action ? 15000 : 5000);
}

/** A button that rests while its action runs, and shows a failure. */
export function button(spec, label, action) {
  const element = h(`button${spec}`, { type: "button" }, label);
  element.onclick = async () => {
    element.disabled = true;
    try {
      await action();
    } catch (error) {
      toast(error.message);
    }
    element.disabled = false;
  };
  return element;
}
