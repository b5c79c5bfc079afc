// A game in words: its moves and variations, whose turn it is, and how it ended.

import { post, warn } from "./api.js";
import { h, put, swatch } from "./dom.js";

export class MoveList {
  element = h("div.card.moves.grows");

  #go;
  #elements = new Map(); // by node

  /** With `go`, a click on a move calls it with the move's node. */
  constructor(go) {
    this.#go = go;
  }

  /** The main line has a column for each side, and variations lie between its rows. */
  show(study, { sides, opener, rolls_first: rollsFirst }) {
    const column = (player) => ({ style: { gridColumn: player === opener ? 1 : 2 } });
    const headings = [opener, 1 - opener].map((player) => {
      const [side, colour] = sides[player];
      return h("div.heading", column(player), swatch(colour), study.facts.names?.[player] || side);
    });
    this.#elements.clear();
    const [rows, line] = [[], lineFrom(study.root).slice(1)];
    let [mover, ply] = [null, 0];
    line.forEach((node, n) => {
      const owner = ownerOf(line, n, rollsFirst, opener);
      const fresh = mover === null;
      if (owner !== mover) rows.push(h("div.turn", column((mover = owner))));
      rows.at(-1).append(this.#move(node, ply, fresh));
      for (const other of node.parent.children.slice(1)) {
        rows.push(h("div.variation", {}, this.#variation(other, ply)));
        mover = null;
      }
      ply += Boolean(node.name);
    });
    const { scrollTop } = this.element;
    put(this.element, headings, rows, !rows.length && h("p.faint", {}, "No moves yet."));
    this.element.scrollTop = scrollTop;
  }

  /** Marks the node's move as the last one played. */
  point(node) {
    this.element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const current = this.#elements.get(node);
    current?.setAttribute("aria-current", "step");
    this.element.scrollTop = current ? current.offsetTop - this.element.clientHeight / 2 : 0;
  }

  /** Shows the marks that the nodes have now. */
  mark() {
    for (const [node, element] of this.#elements) element.dataset.mark = markOf(node);
  }

  #variation(first, ply) {
    let fresh = true;
    return lineFrom(first).map((node) => {
      const others = node === first ? [] : node.parent.children.slice(1);
      const parts = [
        this.#move(node, ply, fresh),
        others.map((other) => h("span.variation", {}, this.#variation(other, ply))),
      ];
      [fresh, ply] = [others.length > 0, ply + Boolean(node.name)];
      return parts;
    });
  }

  /** A number such as "3..." is written only after a break. */
  #move(node, ply, fresh) {
    const number = node.name ? node.number || ply + 1 : "";
    const attributes = {
      "data-number": fresh || !`${number}`.endsWith("...") ? number : "",
      "data-mark": markOf(node),
      "data-comment": Boolean(node.comment),
      title: node.fault || node.comment,
    };
    const text = node.name || (node.start ? "set-up" : "note");
    const element =
      this.#go && !node.fault
        ? h("button.move", { ...attributes, tabindex: -1, onclick: () => this.#go(node) }, text)
        : h(node.fault ? "s.move" : "span.move", attributes, text);
    this.#elements.set(node, element);
    return element;
  }
}

const markOf = (node) => node.verdict?.mark || node.mark || "";

function lineFrom(node) {
  const line = [node];
  while (line.at(-1).children.length) line.push(line.at(-1).children[0]);
  return line;
}

/**
 * The player whose column has the line's nth node. A roll belongs to the move after it in a game
 * that begins with one, and otherwise to the move that brought it about.
 */
function ownerOf(line, n, rollsFirst, opener) {
  const isMove = ({ player }) => player >= 0;
  if (isMove(line[n])) return line[n].player;
  const [before, after] = [line.slice(0, n).findLast(isMove), line.slice(n).find(isMove)];
  if (!rollsFirst && before) return before.player;
  return after?.player ?? (before ? 1 - before.player : opener);
}

/** A box to type a move in. `lineNow()` is the position, or null if no move may be made. */
export function moveBox(lineNow, play) {
  const box = h("input", { type: "text", placeholder: "Type a move", "aria-label": "Type a move" });
  async function enter() {
    const line = lineNow();
    if (!line) return;
    const { action } = await post("action", { ...line, move: box.value });
    if (JSON.stringify(line) !== JSON.stringify(lineNow())) return;
    box.value = "";
    play(action);
  }
  box.addEventListener("keydown", (event) => event.key === "Enter" && enter().catch(warn));
  return box;
}

/** From player 0's return. */
export const winner = (value) => (value > 0 ? 0 : value < 0 ? 1 : null);

export function verdict(sides, value) {
  if (value === null) return "No result";
  return value ? `${sides[winner(value)][0]} wins` : "Draw";
}

/** For a position in which the game is over. */
export const ending = ({ sides, value }) =>
  value === null ? "No result: the game has reached its limit of moves" : verdict(sides, value);

/** The line above a board. */
export function status(position, player, text) {
  const colour = position.sides[player]?.[1];
  return [colour && swatch(colour), h("strong", {}, text)];
}
