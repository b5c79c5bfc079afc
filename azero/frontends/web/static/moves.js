// A game in words: its moves and variations, whose turn it is, and how it ended.

import { post, warn } from "./api.js";
import { h, percent, points, put, swatch } from "./dom.js";

export class MoveList {
  element = h("div.card.moves.grows");

  #go;
  #elements = new Map(); // by node

  /** With `go`, a click on a move calls it with the move's node. */
  constructor(go) {
    this.#go = go;
  }

  /** The main line has a column for each side, and variations lie between its rows. */
  show(gameTree, { sides, opener, rolls_first: rollsFirst }) {
    const order = seatsFrom(opener, sides);
    const column = (player) => ({ style: { gridColumn: order.indexOf(player) + 1 } });
    this.element.style.gridTemplateColumns = `repeat(${sides.length}, minmax(0, 1fr))`;
    const headings = order.map((player) => {
      const [side, colour] = sides[player];
      const name = gameTree.facts.names?.[player] || side;
      return h("div.heading", column(player), swatch(colour), name);
    });
    this.#elements.clear();
    const [rows, line] = [[], lineFrom(gameTree.root).slice(1)];
    let [mover, ply] = [null, 0];
    line.forEach((node, n) => {
      const owner = ownerOf(line, n, rollsFirst, order);
      const fresh = mover === null;
      if (owner !== mover) rows.push(h("div.turn", column(owner)));
      mover = owner;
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
function ownerOf(line, n, rollsFirst, order) {
  const isMove = ({ player }) => player >= 0;
  if (isMove(line[n])) return line[n].player;
  const [before, after] = [line.slice(0, n).findLast(isMove), line.slice(n).find(isMove)];
  if (!rollsFirst && before) return before.player;
  return after?.player ?? order[(order.indexOf(before?.player) + 1) % order.length];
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

/** The players' numbers, from that one on. */
export const seatsFrom = (first, sides) => sides.map((_, n) => (first + n) % sides.length);

/** By player, or null, from a position or a record. A duel's record has only player 0's `value`. */
export const returnsOf = ({ returns, value = null }) =>
  returns ?? (value === null ? null : [value, -value]);

const winners = (returns) => returns.flatMap((own, n) => (own === Math.max(...returns) ? [n] : []));

/** Null unless one player is ahead of all others. */
export const winner = (returns) =>
  returns?.length > 1 && winners(returns).length === 1 ? winners(returns)[0] : null;

/** A value as points, or else as a share of the wins. */
export const scoreOf = ({ sides, scored }, value) =>
  scored ? value : (1 + (sides.length - 1) * value) / sides.length;

export const written = ({ scored }, score) => (scored ? points(score) : percent(score));

export function verdict({ sides, scored, shared }, returns) {
  if (returns === null) return "No result";
  if (shared) return `A score of ${points(returns[0])}`;
  const best = winners(returns).map((player) => sides[player][0]);
  const verb = best.length > 1 ? "win" : "wins";
  const text = best.length === sides.length ? "Draw" : `${best.join(" and ")} ${verb}`;
  return scored ? `${text}: ${returns.map(points).join(", ")}` : text;
}

/** For a position in which the game is over. */
export const ending = (position) =>
  position.returns
    ? verdict(position, position.returns)
    : "No result: the game has reached its limit of moves";

/** The line above a board. */
export function status(position, player, text) {
  const colour = position.sides[player]?.[1];
  return [colour && swatch(colour), h("strong", {}, text)];
}
