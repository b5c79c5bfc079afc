// Watch's pages of small boards: a run's games, and a suite's positions. A click opens one.

import { isTrue, valuesIn } from "./address.js";
import { Latest, get, poll, post } from "./api.js";
import { thumbnail } from "./board.js";
import { byAge, noRuns } from "./curves.js";
import { button, counted, h, menu, put, table, toggle, whole } from "./dom.js";
import { modelAmong, modelMenu, strengthMenu } from "./menus.js";
import { verdict } from "./moves.js";

const PAGE = 20; // boards, as the server sends them

class Gallery {
  #latest = new Latest();
  #changed;
  menus = h("div.row.controls");
  pages = h("div.row.pager");
  tiles = h("div.gallery");
  element = h("div.stack", {}, this.menus, this.tiles);

  /** `changed` takes what the address should hold, and `analyse` a record. */
  constructor(changed, analyse) {
    [this.#changed, this.analyse] = [changed, analyse];
  }

  enter(query) {
    this.change(valuesIn(query, this.kinds));
  }

  leave() {
    this.#latest.abort();
  }

  change(changes) {
    this.#changed(Object.assign(this.choice, changes));
    this.tiles.classList.add("busy");
    this.#latest.run(
      (signal) => this.show(signal),
      () => this.fill([]),
    );
  }

  fill(tiles) {
    put(this.tiles, tiles).classList.remove("busy");
  }

  /** `steps` are [label, the changes that it makes, or false]. */
  pager(text, ...steps) {
    const [back, on] = steps.map(([label, to]) =>
      button(label, () => this.change(to), { disabled: !to }),
    );
    put(this.pages, back, h("span.faint", { role: "status" }, text), on);
  }

  tile(record, ...parts) {
    return h("button.card.stack", { type: "button", onclick: () => this.analyse(record) }, parts);
  }
}

export class SelfPlay extends Gallery {
  kinds = { run: String, newest: Number };
  choice = { run: null, newest: null };
  #shown; // the runs, and the total of this one's games

  /** The newest page follows a live run. */
  show(signal) {
    this.#shown = {};
    const done = () => signal.aborted || this.tiles.classList.remove("busy");
    return poll(() => this.#refresh(signal).finally(done), signal);
  }

  async #refresh(signal) {
    const { runs } = await get("runs", {}, signal);
    this.menus.classList.toggle("fill", !runs.length);
    if (!runs.length) {
      put(this.menus, noRuns());
      return this.fill([]);
    }
    const names = runs.map(({ name }) => name);
    if (!names.includes(this.choice.run)) this.choice.run = runs.sort(byAge)[0].name;
    const { run, newest } = this.choice;
    if (this.#shown.names !== `${names}`) {
      this.#shown.names = `${names}`;
      const options = names.map((name) => [name, name]);
      const choose = (other) => this.change({ run: other, newest: null });
      put(this.menus, menu("Run", options, run, choose), this.pages);
    }

    const asked = { run, ...(newest !== null && { newest }), known: this.#shown.total ?? -1 };
    const { total, games } = await get("self-play", asked, signal);
    if (this.#shown.total === total) return;
    this.#shown.total = total;
    this.fill(games.map((game) => this.#game(game, run)));
    const [first, last] = [games[0]?.number ?? 0, games.at(-1)?.number ?? 0];
    this.pager(
      games.length
        ? `${whole(first)} to ${whole(last)} of ${whole(total)}`
        : "No games are stored here",
      [
        "Newer",
        first < total && { run, newest: first && first + PAGE < total ? first + PAGE : null },
      ],
      ["Older", last > 1 && { run, newest: last - 1 }],
    );
  }

  #game({ board, ...game }, run) {
    const how = game.ending === "finished" ? "" : `, ${game.ending}`;
    return this.tile(
      { ...game, model: run },
      thumbnail(board),
      h(
        "div.row.spread",
        {},
        h("strong", {}, `Game ${whole(game.number)}`),
        verdict(board, game.returns),
      ),
      h("span.faint", {}, counted(game.length, "move") + how),
    );
  }
}

const share = (part) => `${(100 * part).toFixed(1)}%`;

const TALLY = [
  [".text", "Group", ({ name }) => name || "Whole suite"],
  ["", "Searched", ({ searched, total }) => `${whole(searched)} of ${whole(total)}`],
  ["", "Solved", ({ solved }) => whole(solved)],
  ["", "Missed", ({ searched, solved }) => whole(searched - solved)],
  ["", "Share", ({ searched, solved }) => searched > 0 && share(solved / searched)],
];

export class Suite extends Gallery {
  kinds = {
    suite: String,
    group: String,
    skip: Number,
    missed: isTrue,
    model: String,
    simulations: Number,
  };
  choice = { suite: null, group: "", skip: 0, missed: false, model: null, simulations: 32 };
  #tally = h("div.card.tally", { hidden: true });
  element = h("div.stack", {}, this.menus, this.#tally, this.tiles);

  /** Shows a page, and then goes through the rest of the suite for its totals. */
  async show(signal) {
    const { choice } = this;
    this.#tally.classList.add("busy");
    await this.#showMenus(signal);
    if (!this.tiles.children.length) put(this.tiles, h("p.faint", {}, "Searching"));
    await this.#showPage(signal);
    let missesShown = null;
    for (;;) {
      const { groups } = await post("tally", choice, signal);
      const sum = (key) => groups.reduce((total, group) => total + group[key], 0);
      const all = {
        name: "",
        total: sum("total"),
        searched: sum("searched"),
        solved: sum("solved"),
      };
      const rows = groups.length > 1 ? [all, ...groups] : [all];
      const choosing = ({ name }) => ({
        onclick: () => this.change({ group: name, skip: 0 }),
        "aria-current": name === choice.group && "true",
      });
      put(this.#tally, table("table", TALLY, rows, choosing)).hidden = false;
      this.#tally.classList.remove("busy");
      const misses = all.searched - all.solved;
      if (choice.missed && misses !== missesShown) await this.#showPage(signal);
      missesShown = misses;
      if (all.searched === all.total) return;
    }
  }

  async #showMenus(signal) {
    const { choice } = this;
    const { suites } = await get("suites", {}, signal);
    const { name, game, groups } = suites.find((each) => each.name === choice.suite) ?? suites[0];
    const { models } = await get("players", { game }, signal);
    choice.suite = name;
    choice.model = modelAmong(models, choice.model);
    const names = suites.map((each) => [each.name, each.name]);
    const parts = Object.entries(groups).map(([group, n]) => [group, `${group} (${whole(n)})`]);
    const restart = (changes) => this.change({ ...changes, skip: 0 });
    const skip = () => (choice.missed ? 0 : choice.skip);
    put(
      this.menus,
      menu("Suite", names, name, (suite) => restart({ suite, group: "", model: null })),
      menu("Group", [["", "every group"], ...parts], choice.group, (group) => restart({ group })),
      modelMenu(models, choice.model, (model) => this.change({ model, skip: skip() })),
      strengthMenu(choice.simulations, (simulations) => this.change({ simulations, skip: skip() })),
      toggle("Misses only", choice.missed, (missed) => restart({ missed })),
      this.pages,
    );
  }

  async #showPage(signal) {
    const { total, positions } = await post("suite", this.choice, signal);
    const { skip, missed } = this.choice;
    const solved = positions.filter((each) => each.solved).length;
    const span = `${whole(skip + 1)} to ${whole(skip + positions.length)} of ${whole(total)}`;
    this.fill(positions.map((position) => this.#problem(position)));
    this.pager(
      !total ? "None so far" : missed ? `Misses ${span}` : `${span}: ${solved} solved`,
      ["Back", skip > 0 && { skip: Math.max(0, skip - PAGE) }],
      ["Next", skip + positions.length < total && { skip: skip + PAGE }],
    );
  }

  #problem({ id, line, board, mover, answer, good, solved, marks }) {
    const wanted = `Good: ${good.map((move) => move.name).join(", ")}`;
    const record = {
      line,
      title: id,
      ply: line.actions.length,
      viewer: mover,
      model: this.choice.model,
      simulations: this.choice.simulations,
      untimed: true,
    };
    return this.tile(
      { ...record, comments: { [record.ply]: wanted } },
      thumbnail(board, marks),
      h(
        "div.row.spread",
        {},
        h("strong", {}, id),
        h(solved ? "strong.good" : "strong.bad", {}, solved ? "solved" : "missed"),
      ),
      h("span.faint", {}, `${board.sides[mover][0]} plays ${answer.name}. ${wanted}`),
    );
  }
}
