// A game in words: its moves, whose turn it is, and how it ended.

import { h, put, swatch } from "./dom.js";

export class MoveList {
  element = h("div.card.moves.grows");

  /** With `go`, a click on a move calls it with the number of moves up to there. */
  show(position, names, opener, ply, go) {
    const column = (player) => ({ style: { gridColumn: player === opener ? 1 : 2 } });
    const headings = [opener, 1 - opener].map((player) => {
      const [side, colour] = position.sides[player];
      return h("div.heading", column(player), swatch(colour), names[player] || side);
    });
    const turns = [];
    let [turn, mover] = [[], null];
    position.played.forEach(({ name, player }, n) => {
      const attributes = { "data-ply": n + 1, "aria-current": n + 1 === ply && "step" };
      const move = go
        ? h("button.move", { ...attributes, tabindex: -1, onclick: () => go(n + 1) }, name)
        : h("span.move", attributes, name);
      turn.push(move);
      if (player < 0) return; // chance's outcome goes with the move that follows it
      if (player !== mover) turns.push(h("div.turn", column((mover = player))));
      turns.at(-1).append(...turn.splice(0));
    });
    if (turn.length) turns.push(h("div.turn", {}, turn));
    put(this.element, headings, turns, !turns.length && h("p.faint", {}, "No moves yet."));
    const current = this.element.querySelector("[aria-current]");
    this.element.scrollTop = current ? current.offsetTop - this.element.clientHeight / 2 : 0;
  }
}

/** From player 0's return. */
export const winner = (value) => (value > 0 ? 0 : value < 0 ? 1 : null);

export function verdict(sides, value) {
  if (value === null) return "No result";
  return value ? `${sides[winner(value)][0]} wins` : "Draw";
}

/** The line above a board. */
export function status(position, player, text) {
  const colour = position.sides[player]?.[1];
  return [colour && swatch(colour), h("strong", {}, text)];
}
