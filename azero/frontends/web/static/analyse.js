// The Analyse view: step through a game, try other moves, and see what a model thinks.

import { Latest, download, get, pause, post, recall, remember, warn } from "./api.js";
import { Board, shape } from "./board.js";
import { button, h, menu, put, s, segments, toggle } from "./dom.js";
import { entryOf, firstBoard, gameMenus, modelAmong, modelMenu, strengthMenu } from "./menus.js";
import { MoveList, status, verdict, winner } from "./moves.js";
import { Opener } from "./opener.js";
import * as opinion from "./opinion.js";

const SETTLE = 120; // milliseconds on a position before it is searched, for a key that is held
const STEPS = [
  ["Home", "First position", "M4 3v10M12 3L7 8l5 5", () => 0],
  ["ArrowLeft", "Back", "M10 3L5 8l5 5", (ply) => ply - 1],
  ["ArrowRight", "Forward", "M6 3l5 5-5 5", (ply) => ply + 1],
  ["End", "Last position", "M12 3v10M4 3l5 5-5 5", () => Infinity],
  ["PageUp", "", "", (ply) => ply - 10],
  ["PageDown", "", "", (ply) => ply + 10],
];

export class Analyse {
  #games;
  #latest = new Latest();
  #file = { games: [], skipped: [] }; // that the record is from
  #players; // of the game at hand
  #position;
  #analysis;
  /** `actions` are the record's own, or a variation. */
  #study = { record: null, actions: [], ply: 0, viewer: null };
  #options = { model: null, simulations: 128, reading: "visits", ownership: false, graph: false };

  #board = new Board((action) => this.#play(action));
  #list = new MoveList();
  #opener = new Opener(
    () => this.#study.record.line.game,
    (file) => this.#openFile(file),
  );
  #status = h("div.row.status", { role: "status" });
  #slider = h("input", {
    type: "range",
    min: 0,
    "aria-label": "Move",
    oninput: () => this.#goTo(+this.#slider.value),
  });
  #menus = h("div.card.fields");
  #thinker = h("div.card.fields");
  #toggles = h("div.row");
  #opinion = h("div.stack.opinion");
  #notes = h("div.card.stack.notes");
  #freeGraph = h("div.board.card");

  constructor(games) {
    this.#games = games;
    const saved = recall("analyse");
    if (saved && entryOf(games, saved.record.line.game)) this.#study = saved;
    else this.open({ line: { game: firstBoard(games), actions: [] } });

    const [first, back, forward, last] = STEPS.map(([, label, d, to]) => {
      const icon = s("svg", { viewBox: "0 0 16 16" }, s("path", { d }));
      return button(icon, () => this.#goTo(to(this.#study.ply)), {
        "aria-label": label,
        title: label,
      });
    });
    const steps = h("div.row.steps", {}, first, back, this.#slider, forward, last);
    const actions = h(
      "div.row.fill",
      {},
      button("Open", () => this.#opener.show(), { class: "primary" }),
      button("Save", () => this.#save()),
      button("Flip", () => this.#change({ viewer: 1 - this.#position.viewer })),
      button("Clear", () => this.#switchTo(this.#study.record.line.game)),
    );
    const readings = segments(opinion.READINGS, this.#options.reading, (reading) => {
      this.#options.reading = reading;
      this.#mark();
    });
    const beneath = h("div.row.beneath", {}, steps, this.#board.buttons);
    const thoughts = [
      h("div.card.stack", {}, readings, this.#toggles, this.#opinion),
      this.#thinker,
    ];
    this.element = h(
      "div.table.study",
      { ondragover: (event) => event.preventDefault(), ondrop: (event) => this.#drop(event) },
      h("section.stack.stage", {}, this.#status, this.#board.element, beneath, this.#freeGraph),
      h("aside.stack.thoughts", {}, thoughts),
      h("aside.stack.panel", {}, actions, this.#menus, this.#notes, this.#list.element),
      this.#opener.element,
    );
  }

  /** A record is {line, names?, title?, comments?, value?, ending?, ply?, viewer?, model?}. */
  open(record, file = { games: [], skipped: [] }) {
    const sameGame = record.line.game === this.#study.record?.line.game;
    this.#options.model = record.model ?? (sameGame ? this.#options.model : null);
    this.#study = {
      record,
      actions: record.line.actions,
      ply: record.ply ?? 0,
      viewer: record.viewer ?? null,
    };
    [this.#file, this.#players] = [file, null];
  }

  enter() {
    this.#players = null;
    document.onkeydown = (event) => this.#press(event);
    this.#change({});
  }

  leave() {
    document.onkeydown = null;
    this.#latest.abort();
  }

  #change(study, options = {}) {
    Object.assign(this.#study, study);
    Object.assign(this.#options, options);
    this.#analysis = null;
    this.#board.lock();
    this.#opinion.classList.add("busy");
    this.#latest.run(
      (signal) => this.#go(signal),
      () => this.#showOpinion(h("p.faint", {}, "There is no analysis.")),
    );
  }

  async #go(signal) {
    if (!this.#players) await this.#prepare(signal);
    const { actions, ply, viewer } = this.#study;
    this.#position = await post("position", { ...this.#line(actions), ply, viewer }, signal);
    remember("analyse", this.#study);
    this.#showPosition();
    await pause(SETTLE, signal);
    const { model, simulations, ownership, graph } = this.#options;
    const wanted = { model, simulations, ownership, graph, viewer: this.#position.viewer };
    this.#analysis = await post(
      "analysis",
      { ...this.#line(actions.slice(0, ply)), ...wanted },
      signal,
    );
    this.#showAnalysis();
  }

  async #prepare(signal) {
    const [{ game }, options] = [this.#study.record.line, this.#options];
    put(
      this.#menus,
      gameMenus(this.#games, game, (other) => this.#switchTo(other)),
    );
    const { models } = (this.#players = await get("players", { game }, signal));
    options.model = options.model === "" ? "" : modelAmong(models, options.model);
    put(
      this.#thinker,
      modelMenu(models, options.model, (model) => this.#change({}, { model })),
      strengthMenu(options.simulations, (simulations) => this.#change({}, { simulations })),
    );
    const option = (key, label) =>
      toggle(label, options[key], (on) => this.#change({}, { [key]: on }));
    put(
      this.#toggles,
      this.#players.ownership && option("ownership", "Ownership"),
      option("graph", "The network's graph"),
    );
    this.#toggles.lastChild.hidden = true;
  }

  /** The moves that the study shares with its record. */
  #shared() {
    const { record, actions } = this.#study;
    const differs = actions.findIndex((action, n) => action !== record.line.actions[n]);
    return differs < 0 ? actions.length : differs;
  }

  /** Where the file goes on past the end of the game, so may a variation that starts there. */
  #line(actions) {
    const { line } = this.#study.record;
    return { ...line, actions, recorded: Math.min(line.recorded ?? 0, this.#shared() + 1) };
  }

  #showPosition() {
    const [position, { record, actions, ply }] = [this.#position, this.#study];
    const { mover, sides, value } = position;
    const text =
      mover === null ? verdict(sides, value) : `${sides[mover]?.[0] ?? "Chance"} to move`;
    const count = actions.length > 0 && h("span.faint", {}, `after ${ply} of ${actions.length}`);
    put(this.#status, status(position, mover ?? winner(value), text), count);
    Object.assign(this.#slider, { max: actions.length, value: ply, disabled: !actions.length });
    this.#board.show(position, true);
    this.#freeGraph.hidden = true;
    this.#list.show(position, record.names ?? [], this.#players.opener, ply, (to) =>
      this.#goTo(to),
    );
    this.#showNotes();
  }

  #showNotes() {
    const [{ record, actions, ply }, { games, skipped }] = [this.#study, this.#file];
    const [shared, own] = [this.#shared(), record.line.actions];
    const label = ({ names, title }, n) => {
      const pair = (this.#players.opener ? names.toReversed() : names).filter(Boolean).join(" v ");
      return `${n + 1}. ${[pair, title].filter(Boolean).join("; ")}`;
    };
    const choose = (n) => this.#openFile(this.#file, n);
    const comment = ply <= shared && record.comments?.[ply];
    const back = () => this.#change({ actions: own, ply: Math.min(ply, shared) });
    put(
      this.#notes,
      games.length > 1 &&
        menu(
          "In this file",
          games.map((game, n) => [n, label(game, n)]),
          games.indexOf(record),
          choose,
        ),
      games.length < 2 && record.title && h("h3", {}, record.title),
      skipped.length > 0 && h("p.faint.comment", {}, `Left out: ${skipped.join("; ")}.`),
      comment && h("p.comment", {}, comment),
      own.length > 0 && shared < actions.length && button("Back to the game", back),
    );
    this.#notes.hidden = !this.#notes.children.length;
  }

  #showAnalysis() {
    const [position, analysis] = [this.#position, this.#analysis];
    const value = analysis.candidates ? (1 - 2 * position.mover) * analysis.value : position.value;
    this.#showOpinion(
      value !== null && opinion.balance(position.sides, this.#players.opener, value),
      analysis.candidates
        ? opinion.table(analysis, (action) => this.#play(action))
        : h("p", {}, position.caption),
      opinion.footnote(analysis, Boolean(this.#options.model)),
    );
    this.#toggles.lastChild.hidden = !analysis.sees_graph;
    const box = analysis.graph?.box;
    put(
      this.#freeGraph,
      box && s("svg", { viewBox: box.join(" ") }, analysis.marks.graph.map(shape)),
    ).hidden = !box;
    this.#mark();
  }

  #showOpinion(...parts) {
    put(this.#opinion, parts).classList.remove("busy");
  }

  #mark() {
    if (this.#analysis) this.#board.mark(opinion.overlay(this.#analysis, this.#options.reading));
  }

  #goTo(wanted) {
    const ply = Math.max(0, Math.min(wanted, this.#study.actions.length));
    if (ply !== this.#study.ply) this.#change({ ply });
  }

  /** A move that the line does not have starts a variation. */
  #play(action) {
    const { actions, ply } = this.#study;
    this.#change({
      actions: actions[ply] === action ? actions : [...actions.slice(0, ply), action],
      ply: ply + 1,
    });
  }

  #press(event) {
    const step = STEPS.find(([key]) => key === event.key);
    if (
      !step ||
      event.altKey ||
      event.ctrlKey ||
      event.metaKey ||
      event.target.closest("select, dialog")
    )
      return;
    event.preventDefault();
    this.#goTo(step[3](this.#study.ply));
  }

  #drop(event) {
    event.preventDefault();
    this.#opener.read(event.dataTransfer.files[0]);
  }

  #openFile(file, number = 0) {
    this.open(file.games[number], file);
    this.#change({});
  }

  #switchTo(game) {
    this.open({ line: { game, actions: [] } });
    this.#change({});
  }

  /** A variation does not take the record's result. */
  #save() {
    const { record, actions } = this.#study;
    const result =
      `${actions}` === `${record.line.actions}`
        ? { value: record.value, ending: record.ending }
        : {};
    const players = record.names?.map((name) => name.slice(0, 100));
    download({ ...this.#line(actions), players, ...result }).catch(warn);
  }
}
