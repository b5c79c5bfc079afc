// Watch's charts, which follow the runs as they train.

import { Latest, calm, get, pause, warn } from "./api.js";
import { AXES, COLOURS, chartGroups, runTable } from "./dashboard.js";
import { h, put, segments } from "./dom.js";

const POLL = 5000; // milliseconds

export const noRuns = () =>
  h(
    "p.card.empty",
    {},
    "There are no runs here yet. Start one with ",
    h("code", {}, "azero train GAME"),
    ".",
  );

export class Curves {
  #latest = new Latest();
  #colours = new Map(); // of the chosen runs
  #chosen = false; // by the person; until then, the page shows the latest runs
  #axis = "seconds";
  #drawn = "";
  #table = h("div");
  #groups = h("div.stack");

  element = h("div.stack", {}, this.#table, this.#groups);
  tools = segments(AXES, this.#axis, (axis) => {
    this.#axis = axis;
    this.enter();
  });

  enter() {
    this.#drawn = "";
    this.#latest.run(async (signal) => {
      for (;;) {
        if (!document.hidden) await this.#refresh(signal).then(calm, warn);
        await pause(POLL, signal);
      }
    });
  }

  leave() {
    this.#latest.abort();
  }

  async #refresh(signal) {
    const { runs } = await get("runs", {}, signal);
    if (!runs.length) return [put(this.#table, noRuns()), put(this.#groups)];
    const age = (run) => (run.live ? 0 : (run.silence ?? 0));
    runs.sort((a, b) => age(a) - age(b));
    const names = runs.map(({ name }) => name);
    const recent = runs.filter(({ game }) => game === runs[0].game).slice(0, 3);
    const wanted = this.#chosen ? names : recent.map(({ name }) => name);
    for (const name of this.#colours.keys()) if (!wanted.includes(name)) this.#colours.delete(name);
    if (!this.#chosen) wanted.forEach((name) => this.#colours.has(name) || this.#add(name));

    const query = [...this.#colours.keys()].map((name) => ["run", name]);
    const { charts } = query.length ? await get("charts", query, signal) : {};
    const scrolled = this.#table.firstChild?.scrollTop ?? 0;
    put(
      this.#table,
      runTable(runs, this.#colours, (name) => this.#toggle(name)),
    ).firstChild.scrollTop = scrolled;
    if (this.#drawn === (this.#drawn = JSON.stringify(charts))) return;
    put(
      this.#groups,
      charts ? chartGroups(charts, this.#colours, this.#axis) : h("p.empty", {}, "Choose a run."),
    );
  }

  #add(name) {
    const taken = [...this.#colours.values()];
    const colour = COLOURS.find((each) => !taken.includes(each));
    if (colour) this.#colours.set(name, colour);
  }

  #toggle(name) {
    this.#chosen = true;
    if (!this.#colours.delete(name)) this.#add(name);
    this.enter();
  }
}
