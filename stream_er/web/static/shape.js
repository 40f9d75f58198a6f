// An entity as a graph: groups of records, and the weakest links that hold them together.

import { count, explainRoute, fill, h, keyText, plural, shortened } from "./dom.js";

const WEAK = 0.9;
const [WIDTH, HEIGHT, MARGIN] = [360, 270, 26];
const ROUNDS = 300;

export const strengthTag = (strength) => h(`span.tag.${strength < WEAK ? "bad" : "good"}`, strength.toFixed(2));

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

/** The length of the path between each two groups. A weak link is longer. */
function distances(size, links) {
  const far = Array.from({ length: size }, (_, a) => Array.from({ length: size }, (_, b) => (a === b ? 0 : Infinity)));
  for (const { groups: [a, b], strength } of links) far[a][b] = far[b][a] = strength < WEAK ? 1.6 : 1;
  for (const [via, onward] of far.entries()) {
    for (const row of far) row.forEach((known, b) => (row[b] = Math.min(known, row[via] + onward[b])));
  }
  return far;
}

/** Stress minimisation by gradient descent: each two points are drawn towards their distance. */
function layOut(size, links) {
  const far = distances(size, links);
  const points = far.map((_, at) => [Math.cos(2.4 * at), Math.sin(2.4 * at)].map((x) => x * Math.sqrt(at + 1)));
  for (let round = 0; round < ROUNDS; round++) {
    const rate = size ** 2 * (0.05 / size ** 2) ** (round / ROUNDS);
    for (const [a, p] of points.entries()) {
      for (const [b, q] of points.slice(0, a).entries()) {
        const gap = Math.hypot(p[0] - q[0], p[1] - q[1]) || 1;
        const pull = (Math.min(1, rate / far[a][b] ** 2) * (gap - far[a][b])) / gap / 2;
        for (const axis of [0, 1]) {
          const step = pull * (p[axis] - q[axis]);
          [p[axis], q[axis]] = [p[axis] - step, q[axis] + step];
        }
      }
    }
  }
  return fitted(points);
}

/** Turned so that the longest extent lies across, and stretched to the picture. */
function fitted(points) {
  const mean = (of) => points.reduce((sum, point) => sum + of(point), 0) / points.length;
  const [x0, y0] = [mean(([x]) => x), mean(([, y]) => y)];
  const angle = Math.atan2(2 * mean(([x, y]) => (x - x0) * (y - y0)), mean(([x, y]) => (x - x0) ** 2 - (y - y0) ** 2)) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const [xs, ys] = [points.map(([x, y]) => x * cos + y * sin), points.map(([x, y]) => y * cos - x * sin)];
  const span = (values) => Math.max(...values) - Math.min(...values);
  const across = (WIDTH - 2 * MARGIN) / span(xs);
  const down = Math.min(1.5 * across, (HEIGHT - 2 * MARGIN) / span(ys));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return {
    height: span(ys) * down + 2 * MARGIN,
    points: xs.map((x, at) => [MARGIN + (x - left) * across, MARGIN + (ys[at] - top) * down]),
  };
}

/** `selection` has `has(key)` and `toggle(keys)`. Call `refresh` when it changes. */
export function shapeGraph({ groups, links }, selection) {
  const { points, height } = layOut(groups.length, links);
  const edges = links.map(({ groups: ends, left, right, strength, count: parallel }) => {
    const [[x1, y1], [x2, y2]] = ends.map((end) => points[end]);
    // The label goes towards the smaller group, since others crowd around a large one.
    const along = 0.5 + 0.28 * Math.sign(groups[ends[0]].size - groups[ends[1]].size);
    const told = `${keyText(left)} and ${keyText(right)}: ${strength.toFixed(2)}`;
    return svg("a", { href: explainRoute(left, right), class: strength < WEAK ? "edge weak" : "edge" },
      svg("title", {}, told, parallel > 1 && `, the best of ${count(parallel)} links`),
      svg("line", { x1, y1, x2, y2, class: "target" }),
      svg("line", { x1, y1, x2, y2 }),
      strength < WEAK && svg("text", { x: x1 + along * (x2 - x1), y: y1 + along * (y2 - y1) + 4 }, strength.toFixed(2)));
  });
  const nodes = groups.map(({ size, records }, at) => {
    const [[x, y], radius] = [points[at], size > 1 ? 9 + 3 * Math.log10(size) ** 1.3 : 7];
    const name = size > 1 ? `${plural(size, "record")}, such as ${keyText(records[0])}` : keyText(records[0]);
    const node = svg("g", { class: "node", transform: `translate(${x} ${y})` },
      svg("title", {}, name), svg("circle", { r: radius }),
      size > 1 ? svg("text", { y: 3.5, class: "size" }, count(size)) : svg("text", { y: radius + 11 }, shortened(records[0].id, 9)));
    if (records.length === size) node.onclick = () => selection.toggle(records);
    return node;
  });
  const refresh = () =>
    nodes.forEach((node, at) => node.classList.toggle("selected", groups[at].records.every(selection.has)));
  return { refresh, element: svg("svg", { class: "shape", viewBox: `0 0 ${WIDTH} ${height}` }, edges, nodes) };
}
