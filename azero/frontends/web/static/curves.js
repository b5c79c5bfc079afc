// Watch's charts, which follow the runs as they train.

import { Latest, get, poll } from "./api.js";
import { clusterPanels } from "./cluster.js";
import { AXES, COLOURS, chartGroups, runTable, runWarnings } from "./dashboard.js";
import { h, put, segments } from "./dom.js";

const age = (run) => (run.live ? 0 : (run.silence ?? Number.MAX_VALUE));

/** Live runs first, and then the newest. */
export const byAge = (one, other) => age(one) - age(other);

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
  #changed;
  #colours = new Map(); // of the runs on the charts
  #ticked = null; // by the person; until then, the page shows the latest runs
  #axis = "seconds";
  #drawn = "";
  #table = h("div.card.runs");
  #warnings = h("div.stack");
  #clusters = h("div.stack");
  #groups = h("div.stack");

  element = h("div.stack", {}, this.#table, this.#warnings, this.#clusters, this.#groups);
  tools = h("div");

  /** `changed` takes what the address should hold. */
  constructor(changed) {
    this.#changed = changed;
  }

  enter(query) {
    if (query.has("run")) this.#ticked = query.getAll("run").filter(Boolean);
    this.#axis = AXES.find(([axis]) => axis === query.get("axis"))?.[0] ?? this.#axis;
    const choose = (axis) => {
      this.#axis = axis;
      this.#follow();
    };
    put(this.tools, segments(AXES, this.#axis, choose));
    this.#follow();
  }

  leave() {
    this.#latest.abort();
  }

  #follow() {
    const run = this.#ticked?.length === 0 ? "" : this.#ticked;
    this.#changed({ run, axis: this.#axis });
    this.#drawn = "";
    this.#latest.run((signal) => poll(() => this.#refresh(signal), signal));
  }

  async #refresh(signal) {
    const { runs } = await get("runs", {}, signal);
    this.#table.hidden = !runs.length;
    if (!runs.length) {
      put(this.#groups, noRuns());
      this.#drawn = "";
      return;
    }
    runs.sort(byAge);
    const recent = runs.filter(({ game }) => game === runs[0].game).slice(0, 3);
    const asked = this.#ticked ?? recent.map(({ name }) => name);
    const wanted = asked.filter((name) => runs.some((run) => run.name === name));
    for (const name of this.#colours.keys()) if (!wanted.includes(name)) this.#colours.delete(name);
    for (const name of wanted) if (!this.#colours.has(name)) this.#add(name);

    const query = [...this.#colours.keys()].sort().map((name) => ["run", name]);
    const { charts } = query.length ? await get("charts", query, signal) : {};
    const toggle = (name) => this.#toggle(name);
    put(this.#table, runTable(runs, this.#colours, toggle));
    const warnings = runWarnings(runs, this.#colours);
    put(this.#warnings, warnings).hidden = !warnings.length;
    const clusters = clusterPanels(runs, this.#colours);
    put(this.#clusters, clusters).hidden = !clusters.length;
    const drawn = JSON.stringify(charts);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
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
    if (!this.#colours.delete(name)) this.#add(name);
    this.#ticked = [...this.#colours.keys()];
    this.#follow();
  }
}
