// Building pages. Strings only ever become text nodes, so a record cannot become markup.

/** `h("p.note", {title: "…"}, "text", child)`. The properties are optional. */
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    const { style, dataset, ...properties } = children.shift();
    Object.assign(element, properties);
    Object.assign(element.style, style);
    Object.assign(element.dataset, dataset);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const count = (number) => number.toLocaleString("en");
export const percent = (share) => `${(share * 100).toFixed(1)}%`;
export const plural = (number, word, many = `${word}s`) => `${count(number)} ${number === 1 ? word : many}`;
export const keyText = (key) => `${key.source}:${key.id}`;
export const route = (page, query) => `#/${page}?${new URLSearchParams(query)}`;
export const explainRoute = (left, right) => route("explain", { pair: JSON.stringify({ left, right }) });

/** Users' text, in its own direction, which does not reorder what stands beside it. */
export const text = (value) => h("bdi", { dir: "auto" }, value);
export const valuesOf = (record) =>
  Object.entries(record.values).map(([title, value], at) => [at > 0 && " · ", h("bdi", { title }, value)]);

/** Ids that differ at all mostly do so at their end. */
export function shortened(name, length) {
  const letters = [...name];
  if (letters.length <= length) return name;
  const head = Math.floor(length / 3);
  return `${letters.slice(0, head).join("")}…${letters.slice(head + 1 - length).join("")}`;
}

export const recordLink = (key) =>
  h("a.key", { href: route("entity", key), title: keyText(key), ariaLabel: keyText(key) },
    h("bdi.source", shortened(key.source, 16)), ":", h("bdi.id", shortened(key.id, 40)));
export const entityLink = (id) => h("a.key.whole", { href: route("entity", { entity: id }) }, id);
export const compareLink = (left, right, label = "Why?") => h("a.whole", { href: explainRoute(left, right) }, label);
export const scoreTag = (score) => h(`span.tag.${score >= 0.5 ? "good" : "bad"}`, score.toFixed(2));

export const heading = (title, note, ...actions) =>
  h("div.heading", h("div", h("h1", title), h("p.muted", note)), h("div.actions", actions));

export const card = (title, note, ...body) =>
  h("section.card", h("div.card-title", h("h2", title), h("span.muted", note)), body);

export const notice = (title, ...body) =>
  h("div.notice", h("h3", title), body.map((part) => h("p.muted", part)));

/** On a narrow screen, each row becomes a block. */
export const table = (columns, rows) =>
  h("div.scroll", h("table.stacks",
    h("thead", h("tr", columns.map((name) => h("th", name)))),
    h("tbody", rows.map((cells) => h("tr", cells.map((cell, at) =>
      h("td", { dataset: { column: columns[at] } }, cell)))))));

/** Previous and next, for pages numbered from 1. With one page there is nothing to show. */
export function pager(page, total, size, turnTo) {
  const last = Math.max(1, Math.ceil(total / size));
  const turn = (label, to) => Object.assign(button("", label, () => turnTo(to)), { disabled: to < 1 || to > last });
  return (last > 1 || page > 1) && h("div.line.footer.pages",
    turn("Previous", Math.min(page - 1, last)),
    h("span.muted", `Page ${count(page)} of ${count(last)}`),
    turn("Next", page + 1));
}

export const pageIn = (query) => Math.max(1, parseInt(query.get("page")) || 1);

let toastTimer;

export function toast(...message) {
  const box = fill(document.getElementById("toast"), h("span", message));
  box.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), 6000);
}

/** For what must not be missed. It stays on every page until it is dismissed or removed. */
export function alarm(...message) {
  const box = h("div.warning.line", h("p", message), h("button.small", { onclick: () => box.remove() }, "Dismiss"));
  document.getElementById("alarms").append(box);
  return box;
}

/** A button that rests while its action runs, and shows a failure. */
export function button(spec, label, action) {
  const element = h(`button${spec}`, { type: "button" }, label);
  element.onclick = async () => {
    element.disabled = true;
    try {
      await action();
    } catch (error) {
      alarm(error.message);
    }
    element.disabled = false;
  };
  return element;
}

export const field = (label, input) => h("label.field", h("span.muted", label), input);

/** A modal form. Gives whether it was submitted. */
export function ask(title, body, verb, { canCancel = true } = {}) {
  const dialog = h("dialog.card");
  const onsubmit = (event) => {
    event.preventDefault();
    dialog.close("submitted");
  };
  const cancel = canCancel && h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  fill(dialog, h("form.page", { onsubmit }, h("h2", title), body, h("div.line", h("button.primary", verb), cancel)));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (!dialog.returnValue && !canCancel) return dialog.showModal();
      dialog.remove();
      resolve(Boolean(dialog.returnValue));
    };
  });
}
