// What a model thinks of a position: on the board, and in the panel beside it.

import { shape } from "./board.js";
import { counted, h, percent, whole } from "./dom.js";

const ROWS = 8;

export const READINGS = [
  ["visits", "Visits"],
  ["policy", "Policy"],
  ["value", "Value"],
  ["line", "Best line"],
  ["none", "Off"],
];

export function overlay({ marks, graph }, reading) {
  const layers = [marks.ownership, !graph?.box && marks.graph, marks[reading]];
  return layers.filter(Boolean).flat().map(shape);
}

const score = (value) => (1 + value) / 2;

/** Each side's expected score, as a bar. `value` is player 0's. */
export function balance(sides, opener, value) {
  const shares = [score(value), score(-value)];
  const order = [opener, 1 - opener];
  const part = (side) => h("div", { style: { flex: shares[side], background: sides[side][1] } });
  const label = (side) =>
    h("span", {}, `${sides[side][0]} `, h("strong", {}, percent(shares[side])));
  return [h("div.row.spread", {}, order.map(label)), h("div.balance", {}, order.map(part))];
}

/** The best few moves. A click on one plays it. */
export function table(analysis, play) {
  const row = ({ action, line, visits, policy, value }) => {
    const [first, ...rest] = line;
    return h(
      "tr",
      { onclick: () => play(action), title: [first, ...rest].join(" ") },
      h("td.text", {}, h("strong", {}, first), h("span.faint", {}, rest.join(" "))),
      h("td", {}, whole(visits)),
      h("td", {}, percent(policy)),
      h("td", {}, value === null ? "" : percent(score(value))),
    );
  };
  const head = h(
    "tr",
    {},
    h("th.text", {}, "Move and line"),
    ["Visits", "Policy", "Value"].map((text) => h("th", {}, text)),
  );
  return h(
    "table.candidates",
    {},
    h("thead", {}, head),
    h("tbody", {}, analysis.candidates.slice(0, ROWS).map(row)),
  );
}

/** Where the figures come from. */
export function footnote(analysis, hasNetwork) {
  const { candidates, simulations, proven, network_value: bare, ownership, graph } = analysis;
  const source = hasNetwork
    ? `The network alone gives the mover ${percent(score(bare))}.`
    : "Without a network, values are rough.";
  const sentences = [
    candidates && `${counted(simulations, "simulation")}${proven ? ", and proven" : ""}. ${source}`,
    ownership && `Ownership is ${ownership.source}.`,
    graph && `The graph has ${counted(graph.edges.length, "edge")}.`,
  ];
  return h("p.faint", {}, sentences.filter(Boolean).join(" "));
}
