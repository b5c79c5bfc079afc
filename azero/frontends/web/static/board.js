// A position as its game draws it, and the clicks that make a move. It knows no game's rules.

import { button, h, put, s } from "./dom.js";

/** A shape of `azero.rules.picture`. */
export function shape({ tag, attributes, children }) {
  return s(
    tag,
    attributes,
    children.map((child) => (child.tag ? shape(child) : child)),
  );
}

function rectangle(name, [x, y, width, height, degrees]) {
  const transform = `translate(${x} ${y}) rotate(${degrees})`;
  return s(name, { x: -width / 2, y: -height / 2, width, height, transform });
}

function drawing(position, ...layers) {
  if (!position.shapes) return h("pre", {}, position.text);
  const attributes = { viewBox: position.box.join(" "), role: "img", "aria-label": "The board" };
  return s("svg", attributes, s("g.picture", {}, position.shapes.map(shape)), layers);
}

/** A board that is only looked at. */
export const thumbnail = (position, marks = []) =>
  h("div.board", {}, drawing(position, s("g.marks", {}, marks.map(shape))));

export class Board {
  element = h("div.board");
  /** The moves that have no place on the board. */
  buttons = h("div.row.offboard");

  #play;
  #moves = [];
  #clicked = []; // the spots so far, of a move that takes several
  #held = null; // the spot of a piece that is being pressed
  #moved = false; // whether the last click made a move
  #spots = new Map(); // from elements
  #marks = s("g.marks");
  #hints = s("g.hints");
  #choice = h("div.card.row.choice", { hidden: true });

  constructor(play) {
    this.#play = play;
    this.element.onpointerdown = (event) => this.#press(this.#spotAt(event));
    this.element.onpointerup = (event) => this.#release(event);
    this.element.onclick = (event) => this.#isEcho(event) || this.#click(this.#spotAt(event));
    // A finger that holds a piece drags it, and not the page.
    const hold = (event) => this.#held && event.cancelable && event.preventDefault();
    this.element.addEventListener("touchmove", hold, { passive: false });
    this.element.onpointerleave = () => this.#hint();
    this.element.onpointermove = (event) =>
      (event.pointerType === "mouse" || this.#held) && this.#hint(this.#spotAt(event));
  }

  show(position, playable) {
    this.#moves = playable ? position.moves.filter((move) => move.spots) : [];
    const spots = new Map(this.#moves.flatMap((move) => move.spots).map((at) => [`${at}`, at]));
    this.#spots = new Map([...spots.values()].map((at) => [rectangle("rect.spot", at), at]));
    const layers = [put(this.#marks), this.#hints, [...this.#spots.keys()]];
    put(this.element, drawing(position, layers), this.#choice);
    const others = position.moves.filter((move) => !move.spots);
    const offer = (move) =>
      button(move.name, (event) => this.#isEcho(event) || this.#choose(move), {
        disabled: !playable,
      });
    put(this.buttons, others.map(offer));
    this.#select([]);
  }

  mark(marks) {
    put(this.#marks, marks);
  }

  /** Takes no more moves until the next position is shown. */
  lock() {
    this.#moves = [];
    for (const each of this.buttons.children) each.disabled = true;
    this.#select([]);
  }

  #spotAt(event) {
    return this.#spots.get(document.elementFromPoint(event.clientX, event.clientY));
  }

  #startingWith(spots) {
    return this.#moves.filter((move) => `${move.spots.slice(0, spots.length)}` === `${spots}`);
  }

  /** The spots so far with this one, or else this one as a new start; or none. */
  #extended(spot) {
    const tries = spot ? [[...this.#clicked, spot], [spot]] : [];
    return tries.find((spots) => this.#startingWith(spots).length) ?? [];
  }

  #completedBy(spots) {
    return this.#startingWith(spots).filter((move) => move.spots.length === spots.length);
  }

  /** A piece is taken up as soon as it is pressed, so that it can also be dragged. */
  #press(spot) {
    const spots = this.#extended(spot);
    this.#held = spots.length === 1 && !this.#completedBy(spots).length ? spot : null;
    if (this.#held) this.#select(spots);
  }

  /** A mouse's drag ends in a click, and a finger's does not. */
  #release(event) {
    const [held, spot] = [this.#held, this.#spotAt(event)];
    this.#held = null;
    if (held && spot !== held && event.pointerType === "touch") this.#click(spot);
  }

  /** Whether it is the second half of a double click that has made its move already. */
  #isEcho(event) {
    this.#moved &&= event.detail > 1;
    return this.#moved;
  }

  #click(spot) {
    const spots = this.#extended(spot);
    const moves = this.#completedBy(spots);
    if (moves.length === 1) return this.#choose(moves[0]);
    this.#select(moves.length ? spots.slice(0, -1) : spots);
    if (moves.length)
      put(this.#choice, moves.map((move) => this.#option(move)).reverse()).hidden = false;
  }

  #option(move) {
    const viewBox = `${move.at[0] - 0.5} ${move.at[1] - 0.5} 1 1`;
    return button(
      [move.preview && s("svg", { viewBox }, shape(move.preview)), move.name],
      (event) => {
        event.stopPropagation();
        this.#choose(move);
      },
    );
  }

  #choose(move) {
    this.#moved = true;
    this.lock();
    this.#play(move.action);
  }

  #select(spots) {
    this.#clicked = spots;
    this.#choice.hidden = true;
    const next = new Set(this.#startingWith(spots).map((move) => `${move.spots[spots.length]}`));
    const first = new Set(this.#moves.map((move) => `${move.spots[0]}`));
    for (const [element, spot] of this.#spots) {
      element.classList.toggle("live", next.has(`${spot}`) || first.has(`${spot}`));
    }
    this.#hint();
  }

  #hint(hovered) {
    const depth = this.#clicked.length;
    const targets = depth ? this.#startingWith(this.#clicked).map((move) => move.spots[depth]) : [];
    const preview = this.#completedBy(this.#extended(hovered))[0]?.preview;
    put(
      this.#hints,
      this.#clicked.map((spot) => rectangle("rect.chosen", spot)),
      targets.map(([cx, cy]) => s("circle.target", { cx, cy, r: 0.14 })),
      preview && s("g.ghost", {}, shape(preview)),
    );
  }
}
