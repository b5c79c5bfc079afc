// Watch's pages of small boards: a run's games, and a suite's positions. A click opens one.

import { Latest, get, post } from "./api.js";
import { thumbnail } from "./board.js";
import { noRuns } from "./curves.js";
import { button, counted, h, menu, put, whole } from "./dom.js";
import { modelAmong, modelMenu, strengthMenu } from "./menus.js";
import { verdict } from "./moves.js";

const PAGE = 20; // boards, as the server sends them

class Gallery {
  #latest = new Latest();
  menus = h("div.row.controls");
  tiles = h("div.gallery");
  element = h("div.stack", {}, this.menus, this.tiles);

  constructor(analyse) {
    this.analyse = analyse;
  }

  enter() {
    this.change({});
  }

  leave() {
    this.#latest.abort();
  }

  change(changes) {
    Object.assign(this.choice, changes);
    const done = () => this.tiles.classList.remove("busy");
    this.tiles.classList.add("busy");
    this.#latest.run(
      (signal) => this.show(signal).then(done),
      () => [put(this.tiles), done()],
    );
  }

  /** `steps` are [label, the changes that it makes, or false]. */
  pager(text, ...steps) {
    const [back, on] = steps.map(([label, to]) =>
      button(label, () => this.change(to), { disabled: !to }),
    );
    this.menus.append(h("div.row.pager", {}, back, h("span.faint", { role: "status" }, text), on));
  }

  tile(record, ...parts) {
    return h("button.card.stack", { type: "button", onclick: () => this.analyse(record) }, parts);
  }
}

export class SelfPlay extends Gallery {
  choice = { run: null, newest: null };

  async show(signal) {
    const { runs } = await get("runs", {}, signal);
    if (!runs.length) return [put(this.menus, noRuns()).classList.add("fill"), put(this.tiles)];
    const latest = runs.toSorted((a, b) => a.silence - b.silence)[0];
    const run = runs.some(({ name }) => name === this.choice.run) ? this.choice.run : latest.name;
    const options = runs.map(({ name }) => [name, name]);
    put(
      this.menus,
      menu("Run", options, run, (other) => this.change({ run: other, newest: null })),
    );
    this.menus.classList.remove("fill");

    const from = this.choice.newest === null ? {} : { newest: this.choice.newest };
    const { total, games } = await get("self-play", { run, ...from }, signal);
    put(
      this.tiles,
      games.map((game) => this.#game(game, run)),
    );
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
        verdict(board.sides, game.value),
      ),
      h("span.faint", {}, counted(game.line.actions.length, "move") + how),
    );
  }
}

export class Suite extends Gallery {
  choice = { suite: null, group: "", skip: 0, model: null, simulations: 32 };

  async show(signal) {
    const { choice } = this;
    const { suites } = await get("suites", {}, signal);
    const { name, game, groups } = suites.find((each) => each.name === choice.suite) ?? suites[0];
    const { models } = await get("players", { game }, signal);
    choice.model = choice.model === "" ? "" : modelAmong(models, choice.model);
    const parts = Object.entries(groups).map(([group, size]) => [
      group,
      `${group} (${whole(size)})`,
    ]);
    const another = (suite) => this.change({ suite, group: "", skip: 0, model: null });
    put(
      this.menus,
      menu(
        "Suite",
        suites.map((each) => [each.name, each.name]),
        name,
        another,
      ),
      menu("Group", [["", "every group"], ...parts], choice.group, (group) =>
        this.change({ group, skip: 0 }),
      ),
      modelMenu(models, choice.model, (model) => this.change({ model })),
      strengthMenu(choice.simulations, (simulations) => this.change({ simulations })),
    );
    if (!this.tiles.children.length) put(this.tiles, h("p.faint", {}, "Searching"));

    const { total, positions } = await post("suite", { ...choice, suite: name }, signal);
    put(
      this.tiles,
      positions.map((position) => this.#problem(position)),
    );
    const [{ skip }, solved] = [choice, positions.filter((position) => position.solved).length];
    this.pager(
      `${whole(skip + 1)} to ${whole(skip + positions.length)} of ${whole(total)}: ${solved} solved`,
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
