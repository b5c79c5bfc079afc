// The Analyse view: step through a game and its variations, and see what a model thinks.

import { isTrue, valuesIn, writeAddress } from "./address.js";
import { Latest, download, get, pause, post, warn } from "./api.js";
import { Board } from "./board.js";
import { button, h, put, s } from "./dom.js";
import { GameTree, nextOf } from "./game_tree.js";
import { entryOf, familyOf, gameMenus, modelAmong, modelMenu, strengthMenu } from "./menus.js";
import { MoveList, ending, moveBox, returnsOf, status, verdict, winner } from "./moves.js";
import { Notes } from "./notes.js";
import { Opener } from "./opener.js";
import { Opinion } from "./opinion.js";
import { Review } from "./review.js";

const SETTLE = 120; // milliseconds on a position before it is searched, for a key that is held
const STEPS = [
  ["Home", "First position", "M4 3v10M12 3L7 8l5 5", () => 0],
  ["ArrowLeft", "Back", "M10 3L5 8l5 5", (ply) => ply - 1],
  ["ArrowRight", "Forward", "M6 3l5 5-5 5", (ply) => ply + 1],
  ["End", "Last position", "M12 3v10M4 3l5 5-5 5", () => Infinity],
  ["PageUp", "", "", (ply) => ply - 10],
  ["PageDown", "", "", (ply) => ply + 10],
];
const SIDESTEPS = { ArrowUp: -1, ArrowDown: 1 };
const OPTIONS = {
  model: String,
  simulations: Number,
  reading: String,
  ownership: isTrue,
  graph: isTrue,
  untimed: isTrue,
};

export class Analyse {
  #games;
  #first; // the board to begin on
  #library;
  #latest = new Latest();
  #file;
  #node; // on the board
  #path; // the line that the keys and the slider move along
  #players; // of the game at hand
  #position; // null until the node's has come
  #options = { model: null, simulations: 128, reading: "visits", ownership: false, graph: false };

  #board = new Board((action) => this.#play(action));
  #list = new MoveList((node) => this.#go(node));
  #opinion = new Opinion(this.#board, this.#options, {
    play: (action) => this.#play(action),
    change: (options) => this.#change(options),
    remember: () => this.#remember(),
  });
  #review = new Review({
    thinker: () => ({ model: this.#options.model, simulations: this.#options.simulations }),
    go: (node) => this.#go(node),
    follow: (node, better) => this.#follow(node, better).catch(warn),
    changed: () => {
      this.#edited();
      this.#list.mark();
    },
  });
  #notes = new Notes({
    select: (file, number) => {
      this.#select(file, number);
      this.#change();
    },
    go: (node) => this.#go(node, true),
    edited: (node) => this.#edited(node),
    forget: (file) => {
      this.#library.remove(file);
      this.#switchTo(this.#gameTree.game);
    },
    titleOf: (game) => entryOf(this.#games, game)?.title ?? game,
  });
  #opener = new Opener(
    () => this.#gameTree.game,
    ({ games, skipped }, name) => {
      const gameTrees = games.map((game) => new GameTree(game));
      this.#select(this.#library.add(gameTrees, { name, skipped }));
      this.#change();
    },
  );
  #status = h("div.row.status", { role: "status" });
  #caption = h("p.faint");
  #slider = h("input", {
    type: "range",
    min: 0,
    "aria-label": "Move",
    oninput: () => this.#step(() => +this.#slider.value),
  });
  #menus = h("div.card.fields");
  #thinker = h("div.card.fields");

  /** `first` is {game, name?}: the board and the model to begin with. */
  constructor(games, first, library) {
    [this.#games, this.#first, this.#library] = [games, first.game, library];
    this.#options.model = first.name ?? null;
    const [start, back, forward, last] = STEPS.map(([, label, d, to]) => {
      const icon = s("svg", { viewBox: "0 0 16 16" }, s("path", { d }));
      return button(icon, () => this.#step(to), { "aria-label": label, title: label });
    });
    const steps = h("div.row.steps", {}, start, back, this.#slider, forward, last);
    const actions = h(
      "div.row.fill",
      {},
      button("Open", () => this.#opener.show(), { class: "primary" }),
      button("Save", () => this.#save().catch(warn)),
      button("Flip", () => this.#flip()),
      button("Clear", () => this.#clear()),
    );
    const typed = moveBox(
      () => this.#position && this.#gameTree.line(this.#node),
      (action) => this.#play(action),
    );
    const beneath = h("div.row.beneath", {}, steps, this.#board.buttons, this.#caption);
    const stage = [this.#status, this.#board.element, beneath, this.#opinion.freeGraph];
    const panel = [actions, this.#menus, this.#notes.element, this.#list.element, typed];
    this.element = h(
      "div.table.analyse",
      { ondragover: (event) => event.preventDefault(), ondrop: (event) => this.#drop(event) },
      h("section.stack.stage", {}, stage),
      h("aside.stack.thoughts", {}, this.#review.element, this.#opinion.element, this.#thinker),
      h("aside.stack.panel", {}, panel),
      this.#opener.element,
    );
  }

  /**
   * Takes a game from another view, for the next `enter`. Beside what `GameTree.ofRecord` takes, a
   * record may have ply, viewer, model, simulations and untimed.
   */
  async open(record) {
    const line = { ...record.line, recorded: record.line.actions.length };
    const { played } = await post("position", line);
    this.#select(this.#library.add([GameTree.ofRecord(record, played)], { node: record.ply }));
    const { model = null, simulations = this.#options.simulations, untimed } = record;
    Object.assign(this.#options, { model, simulations, untimed });
    this.#remember();
  }

  enter(query) {
    const files = this.#files();
    const asked = valuesIn(query, { file: Number, game: Number, node: Number });
    const file = files.find(({ id }) => id === asked.file);
    if (file) this.#select(file, asked.game, asked.node);
    else if (!this.#file) this.#begin(this.#first);
    Object.assign(this.#options, valuesIn(query, OPTIONS));
    this.#players = null;
    document.onkeydown = (event) => this.#press(event);
    this.#change();
  }

  leave() {
    document.onkeydown = null;
    this.#latest.abort();
    this.#review.stop();
  }

  get #gameTree() {
    return this.#file.gameTrees[this.#file.number];
  }

  /** Those whose game this server has. */
  #files() {
    return this.#library.files.filter(({ gameTrees }) => entryOf(this.#games, gameTrees[0].game));
  }

  #select(file, number = file.number, node = number === file.number ? file.node : 0) {
    const gameTree = file.gameTrees[number] ?? file.gameTrees[0];
    if (this.#file && familyOf(gameTree.game) !== familyOf(this.#gameTree.game))
      this.#options.model = null;
    this.#review.stop();
    [this.#file, file.number] = [file, file.gameTrees.indexOf(gameTree)];
    this.#node = gameTree.nodes()[node] ?? gameTree.root;
    this.#path = gameTree.path(this.#node);
    this.#players = null;
    this.#options.untimed = undefined;
  }

  #begin(game) {
    this.#select(this.#library.add([new GameTree({ game, nodes: [{ parent: -1 }] })]));
  }

  #clear() {
    this.#begin(this.#gameTree.game);
    this.#change();
  }

  #flip() {
    const position = this.#position;
    this.#gameTree.viewer = position && (position.viewer + 1) % position.sides.length;
    this.#change();
  }

  /** To the newest game that is open on that board, or with `anySize` on any of its game's. */
  #switchTo(game, anySize) {
    const key = anySize ? familyOf : String;
    const file = this.#files().find(
      ({ gameTrees, number }) => key(gameTrees[number].game) === key(game),
    );
    if (file) this.#select(file);
    else this.#begin(game);
    this.#change();
  }

  #remember() {
    const file = this.#file;
    file.node = this.#gameTree.nodes().indexOf(this.#node);
    writeAddress("analyse", {
      file: file.id,
      game: file.number,
      node: file.node,
      ...this.#options,
    });
  }

  /** Keeps the file. With a node, the tree has changed, and the board goes there. */
  #edited(node) {
    this.#file.edited = true;
    if (node && this.#players) this.#list.show(this.#gameTree, this.#players);
    if (node) this.#go(node, true);
    this.#library.keep(this.#file);
  }

  #change(options = {}) {
    Object.assign(this.#options, options);
    this.#remember();
    this.#position = null;
    this.#board.lock();
    this.#opinion.wait();
    this.#latest.run(
      (signal) => this.#show(signal),
      () => this.#opinion.fail(),
    );
  }

  async #show(signal) {
    if (!this.#players) await this.#prepare(signal);
    const [gameTree, node] = [this.#gameTree, this.#node];
    const line = gameTree.line(node);
    const position = await post("position", { ...line, viewer: gameTree.viewer }, signal);
    this.#showPosition((this.#position = position));
    await pause(SETTLE, signal);
    const { reading, ...wanted } = this.#options;
    const next = nextOf(node);
    const played = next?.actions.length === 1 && !next.start ? next.actions[0] : null;
    const asked = { ...line, ...wanted, viewer: position.viewer, played };
    this.#opinion.show(position, await post("analysis", asked, signal), played);
  }

  async #prepare(signal) {
    const [{ game }, options] = [this.#gameTree, this.#options];
    const switchTo = (other) => this.#switchTo(other, familyOf(other) !== familyOf(game));
    put(this.#menus, gameMenus(this.#games, game, switchTo));
    const { models } = (this.#players = await get("players", { game }, signal));
    options.model = modelAmong(models, options.model);
    const choose = (model) => {
      const chosen = models.find(({ name }) => name === model);
      if (chosen?.fits === false) this.#begin(chosen.game);
      this.#change({ model });
    };
    put(
      this.#thinker,
      modelMenu(models, options.model, choose),
      strengthMenu(options.simulations, (simulations) => this.#change({ simulations })),
    );
    this.#opinion.prepare(this.#players);
    this.#list.show(this.#gameTree, this.#players);
  }

  #showPosition(position) {
    const [gameTree, node] = [this.#gameTree, this.#node];
    const { mover, sides } = position;
    const [ply, length] = [this.#path.indexOf(node), this.#path.length - 1];
    let [player, text] = [mover, `${sides[mover]?.[0] ?? "Chance"} to move`];
    if (mover === null) [player, text] = [winner(position.returns), ending(position)];
    const { result } = gameTree.facts;
    const returns = returnsOf(gameTree.facts);
    const isEnd = gameTree.endsAt(node);
    if (isEnd && returns) [player, text] = [winner(returns), verdict(position, returns)];
    const facts = [isEnd && result, length > 0 && `after ${ply} of ${length}`].filter(Boolean);
    put(
      this.#status,
      status(position, player, text),
      facts.length > 0 && h("span.faint", {}, facts.join(", ")),
    );
    Object.assign(this.#slider, { max: length, value: ply, disabled: !length });
    this.#caption.textContent = mover === null ? "" : position.caption;
    this.#board.show(position, true);
    this.#list.point(node);
    this.#notes.show(this.#files(), this.#file, node, this.#players.opener);
    this.#review.show(gameTree, node, this.#players);
  }

  /** The line stays as it is while the node is on it, unless it is to start `afresh`. */
  #go(node, afresh) {
    if (afresh || !this.#path.includes(node)) this.#path = this.#gameTree.path(node);
    this.#node = node;
    this.#change();
  }

  #step(to) {
    const wanted = to(this.#path.indexOf(this.#node));
    const node = this.#path[Math.max(0, Math.min(wanted, this.#path.length - 1))];
    if (node !== this.#node) this.#go(node);
  }

  /** A move that the tree does not have starts a variation. */
  #play(action) {
    if (!this.#position) return;
    const { moves, mover, number } = this.#position;
    const { name } = moves.find((move) => move.action === action);
    const [player, known] = [mover === "chance" ? -1 : mover, [...this.#node.children]];
    const node = this.#gameTree.play(this.#node, { action, name, player, number });
    if (known.includes(node)) this.#go(node);
    else this.#edited(node);
  }

  /** Adds the line that a review found better than the node's move, and goes to its start. */
  async #follow(node, { actions }) {
    const [gameTree, line] = [this.#gameTree, this.#gameTree.line(node.parent)];
    const all = [...line.actions, ...actions];
    const { played } = await post("position", { ...line, actions: all, recorded: all.length });
    if (gameTree !== this.#gameTree) return;
    const nodes = [node.parent];
    for (const [n, move] of played.slice(line.actions.length).entries())
      nodes.push(gameTree.play(nodes.at(-1), { ...move, action: actions[n] }));
    this.#edited(nodes[1]);
  }

  /** The stepping keys step even while a menu has the focus. Up and down are left to the menu. */
  #press(event) {
    const { key, target } = event;
    const typing =
      target.matches("textarea, input[type=text]") && (target.value || !target.placeholder);
    if (event.altKey || event.ctrlKey || event.metaKey || typing || target.closest("dialog"))
      return;
    const step = STEPS.find(([own]) => own === key);
    const siblings = this.#node.parent?.children.filter(({ fault }) => !fault) ?? [];
    const sibling =
      !target.matches("select") && siblings[siblings.indexOf(this.#node) + SIDESTEPS[key]];
    if (step || sibling) event.preventDefault();
    if (step) this.#step(step[3]);
    else if (sibling) this.#go(sibling);
  }

  #drop(event) {
    event.preventDefault();
    this.#opener.read(event.dataTransfer.files[0]);
  }

  /** Every game of the file, with its review if it has one. */
  #save() {
    const { gameTrees, name } = this.#file;
    const reviewOf = (gameTree) => {
      const verdicts = [...gameTree.moves().map((node) => node.verdict), undefined];
      return verdicts.slice(0, verdicts.indexOf(undefined));
    };
    const games = gameTrees.map((gameTree) => gameTree.toSave());
    return download("save", { games, reviews: gameTrees.map(reviewOf) }, name);
  }
}
