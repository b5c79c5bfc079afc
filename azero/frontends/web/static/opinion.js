// What a model thinks of a position: on the board, and in the panel beside it.

import { shape } from "./board.js";
import { counted, h, percent, put, s, segments, table, toggle, whole } from "./dom.js";
import { scoreOf, seatsFrom, written } from "./moves.js";

const ROWS = 8;
const READINGS = [
  ["visits", "Visits"],
  ["policy", "Policy"],
  ["value", "Value"],
  ["line", "Best line"],
  ["none", "Off"],
];

export class Opinion {
  #board;
  #options;
  #host;
  #opener;
  #analysis;
  #readings = h("div");
  #toggles = h("div.row");
  #figures = h("div.stack.opinion");

  element = h("div.card.stack", {}, this.#readings, this.#toggles, this.#figures);
  /** For a graph that has no place on the board. */
  freeGraph = h("div.board.card", { hidden: true });

  /** `options` are the view's own. `host` has play(action), change(options) and remember(). */
  constructor(board, options, host) {
    [this.#board, this.#options, this.#host] = [board, options, host];
  }

  prepare({ ownership, opener }) {
    const option = (key, label) =>
      toggle(label, this.#options[key], (on) => this.#host.change({ [key]: on }));
    const graph = option("graph", "The network's graph");
    put(this.#toggles, ownership && option("ownership", "Ownership"), graph);
    graph.hidden = true;
    this.#opener = opener;
  }

  wait() {
    this.#analysis = null;
    this.freeGraph.hidden = true;
    this.#figures.classList.add("busy");
    const choose = (reading) => {
      this.#options.reading = reading;
      this.#host.remember();
      this.#mark();
    };
    put(this.#readings, segments(READINGS, this.#reading(), choose));
    this.#readings.querySelector("button").disabled = !this.#options.simulations;
  }

  fail() {
    put(this.#figures, h("p.faint", {}, "There is no analysis.")).classList.remove("busy");
  }

  /** `played` is the action that the game goes on with, or null. */
  show(position, analysis, played) {
    this.#analysis = analysis;
    const values = analysis.values ?? position.returns;
    const write = (value) => written(position, scoreOf(position, value));
    put(
      this.#figures,
      values && balance(position, this.#opener, values),
      analysis.candidates && candidates(analysis, played, this.#host.play, write),
      position.mover === null && h("p", {}, position.caption),
      footnote(analysis, this.#options, write),
    ).classList.remove("busy");
    this.#toggles.lastChild.hidden = !analysis.sees_graph;
    const box = analysis.graph?.box;
    const graph = box && s("svg", { viewBox: box.join(" ") }, analysis.marks.graph.map(shape));
    put(this.freeGraph, graph).hidden = !box;
    this.#mark();
  }

  /** Without a search there are no visits. */
  #reading() {
    const { reading, simulations } = this.#options;
    return reading === "visits" && !simulations ? "policy" : reading;
  }

  #mark() {
    if (!this.#analysis) return;
    const { marks, graph } = this.#analysis;
    const layers = [marks.ownership, !graph?.box && marks.graph, marks[this.#reading()]];
    this.#board.mark(layers.filter(Array.isArray).flat().map(shape));
  }
}

/** Each side's expected score. Shares of the wins also make a bar. */
function balance(position, opener, values) {
  const { sides, scored } = position;
  const [scores, order] = [values.map((v) => scoreOf(position, v)), seatsFrom(opener, sides)];
  const part = (side) =>
    h("div", { style: { flex: Math.max(0, scores[side]), background: sides[side][1] } });
  const name = (side) => (sides.length > 1 ? sides[side][0] : "Final score");
  const label = (side) =>
    h("span", {}, `${name(side)} `, h("strong", {}, written(position, scores[side])));
  return [
    h("div.row.spread", {}, order.map(label)),
    !scored && h("div.balance", {}, order.map(part)),
  ];
}

/** The best few moves, and the one that was played. A click on one plays it. */
function candidates(analysis, played, play, write) {
  const named = ({ action, line: [first, ...rest] }) => [
    h("strong", {}, first),
    action === played && h("span.played", {}, "played"),
    h("span.faint", {}, rest.join(" ")),
  ];
  const columns = [
    [".text", "Move and line", named],
    ["", "Visits", ({ visits }) => whole(visits)],
    ["", "Policy", ({ policy }) => percent(policy)],
    ["", "Value", ({ value }) => value !== null && write(value)],
  ];
  const rows = analysis.candidates.filter(({ action }, n) => n < ROWS || action === played);
  return table("table.candidates", columns, rows, ({ action, line }) => ({
    onclick: (event) => event.detail < 2 && play(action),
    title: line.join(" "),
  }));
}

/** Where the figures come from. */
function footnote(analysis, { model, simulations: wanted }, write) {
  const { candidates, simulations, proven, network_value: bare, ownership, graph } = analysis;
  const source = model
    ? `The network alone gives the mover ${candidates && write(bare)}.`
    : "Without a network, values are rough.";
  const end = proven
    ? ", and proven"
    : analysis.out_of_time
      ? ` of ${whole(wanted)}, when its time was up`
      : "";
  const sentences = [
    candidates && `Searched now, with ${counted(simulations, "simulation")}${end}. ${source}`,
    ownership && `Ownership is ${ownership.source}.`,
    graph && `The graph has ${counted(graph.edges.length, "edge")}.`,
  ];
  return h("p.faint", {}, sentences.filter(Boolean).join(" "));
}
