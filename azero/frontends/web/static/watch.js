// The Watch view: charts, self-play games and suites.

import { writeAddress } from "./address.js";
import { Curves } from "./curves.js";
import { h, put, segments } from "./dom.js";
import { SelfPlay, Suite } from "./galleries.js";

export class Watch {
  #parts; // by the tab's name in the address: its label, and what it shows
  #tab = "charts";
  #tabs = h("div");
  #tools = h("div");
  #body = h("div");

  element = h("div.stack", {}, h("div.row.spread", {}, this.#tabs, this.#tools), this.#body);

  constructor(analyse) {
    const changed = (choices) => writeAddress("watch", { tab: this.#tab, ...choices });
    this.#parts = new Map([
      ["charts", ["Charts", new Curves(changed)]],
      ["self-play", ["Self-play", new SelfPlay(changed, analyse)]],
      ["suites", ["Suites", new Suite(changed, analyse)]],
    ]);
  }

  enter(query) {
    if (this.#parts.has(query.get("tab"))) this.#tab = query.get("tab");
    const options = [...this.#parts].map(([tab, [label]]) => [tab, label]);
    const choose = (tab) => {
      this.leave();
      this.enter(new URLSearchParams({ tab }));
    };
    const [, part] = this.#parts.get(this.#tab);
    put(this.#tabs, segments(options, this.#tab, choose));
    put(this.#tools, part.tools);
    put(this.#body, part.element);
    part.enter(query);
  }

  leave() {
    this.#parts.get(this.#tab)[1].leave();
  }
}
