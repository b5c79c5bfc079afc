// What analysis draws over a board. One unit is one cell.

import { shape } from "./board.js";
import { s } from "./dom.js";

export const BEST = "#0b7a6a";
export const WRONG = "#d12f24";
const OTHER = "#55627a";
const RELATIONS = ["#7a36c9", "#d1242f", "#0b7a6a", "#1a5fd0"];
const SHOWN = 10; // candidates, or half as many arrows

const colourOf = (relation) => RELATIONS[relation % RELATIONS.length];
const isArrow = (move) => move.spots.length > 1;

/** Of a mark: it fits its spot, and stays small on a board with few cells. */
function radius(move, box) {
  const [, , width, height] = move.spots.at(-1);
  return (
    Math.min(0.46 * Math.min(width, height) ** 2, box[2] / 36 + 0.09) * (isArrow(move) ? 0.65 : 1)
  );
}

function badge([x, y], r, text, fill, ink = "#fff") {
  const size = r * (text.length > 3 ? 0.66 : text.length > 2 ? 0.8 : 1);
  return [
    s("circle", { cx: x, cy: y, r, fill, stroke: ink, "stroke-width": r / 12 }),
    s(
      "text",
      { x, y: y + 0.36 * size, fill: ink, "font-size": size, "text-anchor": "middle" },
      text,
    ),
  ];
}

/** The arrow, and the point on it for a badge. */
function arrow(move, fill, width) {
  const [[x, y], [toX, toY]] = [move.spots[0], move.at];
  const length = Math.hypot(toX - x, toY - y);
  const [w, neck] = [width / 2, length - 0.32];
  const d = `M.25 ${w}H${neck}v.13L${length} 0L${neck} ${-w - 0.13}v.13H.25z`;
  const degrees = (Math.atan2(toY - y, toX - x) * 180) / Math.PI;
  const transform = `translate(${x} ${y}) rotate(${degrees})`;
  const share = 1 - 0.55 / length;
  return [
    s("path", { d, fill, transform, opacity: 0.8, stroke: "#0008", "stroke-width": 0.015 }),
    [x + share * (toX - x), y + share * (toY - y)],
  ];
}

/** Marks of {move, text, fill, ink?, weight?}, the foremost first. Badges lie over all arrows. */
export function pointers(marks, box) {
  const distinct = new Map();
  for (const mark of marks.filter(({ move }) => move.spots)) {
    if (!distinct.has(`${mark.move.spots}`)) distinct.set(`${mark.move.spots}`, mark);
  }
  const layers = [[], []];
  for (const { move, text, fill, ink, weight = 1 } of [...distinct.values()].reverse()) {
    const [path, at] = isArrow(move) ? arrow(move, fill, 0.06 + 0.1 * weight) : [null, move.at];
    layers[0].push(path);
    const opacity = 0.6 + 0.4 * weight;
    layers[1].push(s("g.badge", { opacity }, badge(at, radius(move, box), text, fill, ink)));
  }
  return layers;
}

const hundredths = (share) =>
  share < 0.0095 ? (100 * share).toFixed(1) : `${Math.round(100 * share)}`;

const READINGS = {
  visits: { size: (c) => c.visits, text: (c) => `${c.visits}` },
  policy: { size: (c) => c.policy, text: (c) => hundredths(c.policy) },
  value: { size: (c) => c.visits, text: (c) => `${Math.round(50 + 50 * c.value)}` },
};

/** The likeliest moves, each with its visits, its policy or its expected score. */
export function candidates(position, analysis, reading) {
  const { size, text } = READINGS[analysis.simulations ? reading : "policy"];
  const moves = new Map(position.moves.map((move) => [move.action, move]));
  const ranked = analysis.candidates.toSorted((a, b) => size(b) - size(a));
  const marks = ranked
    .map((each) => ({
      move: moves.get(each.action),
      text: text(each),
      fill: each === analysis.candidates[0] ? BEST : OTHER,
      weight: Math.sqrt(size(each) / size(ranked[0])),
    }))
    .filter(({ move, weight }) => move.spots && weight > 0.13);
  return pointers(
    marks.slice(0, marks.some(({ move }) => isArrow(move)) ? SHOWN / 2 : SHOWN),
    position.box,
  );
}

/** Black or white, whichever can be read on a colour of the form #rrggbb. */
function inkOn(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.6 * green + 0.1 * blue > 150 ? "#17181b" : "#fff";
}

/** The best line, with its moves numbered in their players' colours. */
export function bestLine(position, analysis) {
  const { line } = analysis.candidates[0];
  const moves = line.some((move) => move.spots && isArrow(move)) ? line.slice(0, SHOWN / 2) : line;
  const marks = moves.map((move, n) => {
    const fill = position.sides[move.player]?.[1] ?? OTHER;
    return { move, text: `${n + 1}`, fill, ink: inkOn(fill) };
  });
  const ghosts = moves.filter((move) => move.preview && !isArrow(move));
  return [
    s(
      "g",
      { opacity: 0.6 },
      ghosts.map((move) => shape(move.preview)),
    ),
    pointers(marks, position.box),
  ];
}

/** A square on each place, as large as its owner is certain. */
export function ownership(position, owners) {
  return position.places.map(([x, y], n) => {
    const side = 0.5 * Math.abs(owners[n]);
    const fill = position.sides[owners[n] > 0 ? 0 : 1][1];
    return s("rect.owner", { x: x - side / 2, y: y - side / 2, width: side, height: side, fill });
  });
}

function arrowhead({ ends: [[x, y], [toX, toY]], relation }) {
  const degrees = (Math.atan2(toY - y, toX - x) * 180) / Math.PI;
  const transform = `translate(${toX} ${toY}) rotate(${degrees})`;
  return s("path", { d: "M-.1 0l-.2 .08v-.16z", transform, fill: colourOf(relation) });
}

/** Edges are coloured by their relation. A node that stands for several places ties them together. */
export function graph({ nodes, edges }) {
  const line = (name, [[x1, y1], [x2, y2]], stroke, width) =>
    s(name, { x1, y1, x2, y2, stroke, "stroke-width": width, "stroke-linecap": "round" });
  const ties = nodes.flatMap(({ members }) =>
    members.flatMap((a) => members.filter((b) => a[0] < b[0] || a[1] < b[1]).map((b) => [a, b])),
  );
  const adjacent = ties.filter(([a, b]) => Math.hypot(a[0] - b[0], a[1] - b[1]) < 1.01);
  const dot = (name, [cx, cy], r, fill, stroke) =>
    s(name, { cx, cy, r, fill, stroke, "stroke-width": 0.035 });
  return [
    s(
      "g",
      { opacity: 0.55 },
      adjacent.map((ends) => line("line", ends, RELATIONS[0], 0.3)),
    ),
    edges.map(({ ends, relation }) => line("line.edge", ends, colourOf(relation), 0.04)),
    edges.filter((edge) => edge.directed).map(arrowhead),
    edges
      .filter((edge) => edge.outside)
      .map(({ ends }) => dot("circle", ends[1], 0.05, "#fff", RELATIONS[0])),
    nodes.map(({ at, members }) =>
      dot("circle.node", at, members.length > 1 ? 0.2 : 0.09, RELATIONS[0], "#fff"),
    ),
  ];
}
