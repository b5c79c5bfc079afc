// The Watch view: charts, self-play games and suites.

import { Curves } from "./curves.js";
import { h, put, segments } from "./dom.js";
import { SelfPlay, Suite } from "./galleries.js";

export class Watch {
  #part;
  #tools = h("div");
  #body = h("div");

  constructor(analyse) {
    const parts = [
      [new Curves(), "Charts"],
      [new SelfPlay(analyse), "Self-play"],
      [new Suite(analyse), "Suites"],
    ];
    this.#part = parts[0][0];
    const tabs = segments(parts, this.#part, (part) => {
      this.leave();
      this.#part = part;
      this.enter();
    });
    this.element = h("div.stack", {}, h("div.row.spread", {}, tabs, this.#tools), this.#body);
  }

  enter() {
    put(this.#tools, this.#part.tools);
    put(this.#body, this.#part.element);
    this.#part.enter();
  }

  leave() {
    this.#part.leave();
  }
}
