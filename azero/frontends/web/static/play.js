// The Play view: a person against a model or a fixed opponent.

import { Latest, download, get, pause, post, recall, remember, warn } from "./api.js";
import { Board } from "./board.js";
import { button, h, menu, put } from "./dom.js";
import { GameTree } from "./game_tree.js";
import { entryOf, familyOf, gameMenus, modelOptions, strengthMenu } from "./menus.js";
import { MoveList, ending, moveBox, seatsFrom, status, winner } from "./moves.js";

const BEAT = 250; // milliseconds that the opponent takes at least, so that its moves can be followed

/** `opponent` is "model NAME" or "fixed NAME". Once the game is over, `seats` say who played it. */
const newMatch = (game, choices) => ({
  game,
  person: null,
  opponent: "",
  simulations: 128,
  ...choices,
  actions: [],
  resigned: false,
  seats: null,
});

export class Play {
  #games;
  #analyse;
  #latest = new Latest();
  #players; // of the game at hand
  #position;
  #match;
  #others = []; // the matches on other boards, the newest first, which wait to be gone on with

  #board = new Board((action) => this.#play(action));
  #list = new MoveList();
  #status = h("div.row.status", { role: "status" });
  #caption = h("p.faint");
  #menus = h("div.card.fields");
  #undo = button("Undo", () => this.#takeBack());

  /** `first` is {game, name?}: the board and the model to begin with. */
  constructor(games, first, analyse) {
    [this.#games, this.#analyse] = [games, analyse];
    const saved = (recall("matches") ?? []).filter(({ game }) => entryOf(games, game));
    const opponent = first.name ? `model ${first.name}` : "";
    [this.#match = newMatch(first.game, { opponent }), ...this.#others] = saved;
    const actions = h(
      "div.row.fill",
      {},
      button("New game", () => this.#change(newMatch(this.#match.game, this.#match)), {
        class: "primary",
      }),
      this.#undo,
      button("Analyse", () => this.#analyse(this.#record())),
      button("Save", () => this.#save()),
    );
    const typed = moveBox(
      () => (this.#isPlayable() ? this.#line() : null),
      (action) => this.#play(action),
    );
    this.element = h(
      "div.table",
      {},
      h(
        "section.stack.stage",
        {},
        this.#status,
        this.#board.element,
        h("div.row.beneath", {}, this.#board.buttons, this.#caption),
      ),
      h("aside.stack.panel", {}, actions, this.#menus, this.#list.element, typed),
    );
  }

  enter() {
    this.#players = null;
    this.#change({});
  }

  leave() {
    this.#latest.abort();
  }

  #change(changes) {
    Object.assign(this.#match, changes);
    remember("matches", [this.#match, ...this.#others]); // a reload may come before the answer
    this.#position = null;
    this.#board.lock();
    this.#latest.run(
      (signal) => this.#go(signal),
      () => this.#stall(),
    );
  }

  #play(action) {
    this.#change({ actions: [...this.#match.actions, action] });
  }

  /** All its moves count as recorded, so that a game can go on past a limit on its length. */
  #line() {
    const { game, actions } = this.#match;
    return { game, actions, recorded: actions.length };
  }

  /** Shows the position, and lets the opponent and the dice move until it is the person's turn. */
  async #go(signal) {
    const match = this.#match;
    if (!this.#players) await this.#prepare(signal);
    for (;;) {
      const { person, opponent } = this.#seats();
      this.#position = await post("position", { ...this.#line(), viewer: person }, signal);
      if (match.resigned || this.#position.mover === null) match.seats = { person, opponent };
      remember("matches", [match, ...this.#others]);
      this.#show();
      if (match.seats || this.#position.mover === person) return;
      const [kind, name] = this.#opponent();
      const thinker =
        kind === "model" ? { model: name, simulations: match.simulations } : { opponent: name };
      const [{ action }] = await Promise.all([
        post("move", { ...this.#line(), ...thinker }, signal),
        pause(BEAT, signal),
      ]);
      if (action === null) match.resigned = true;
      else match.actions = [...match.actions, action];
    }
  }

  async #prepare(signal) {
    const match = this.#match;
    const boards = gameMenus(this.#games, match.game, (game) => this.#switchTo(game));
    put(this.#menus, boards);
    const players = (this.#players = await get("players", { game: match.game }, signal));
    const optionsOf = (models) =>
      modelOptions(models).map(([name, ...rest]) => [`model ${name}`, ...rest]);
    const fixed = players.opponents.map((name) => [`fixed ${name}`, name, "Fixed opponents"]);
    const able = optionsOf(players.models.filter(({ fits }) => fits));
    if (![...able, ...fixed].some(([value]) => value === match.opponent)) {
      match.opponent = (able[0] ?? fixed[Math.min(2, fixed.length - 1)])[0];
    }
    match.person ??= players.opener;

    const strength = strengthMenu(match.simulations, (simulations) =>
      this.#change({ simulations }),
    );
    const allow = () => (strength.control.disabled = !match.opponent.startsWith("model"));
    const options = [...optionsOf(players.models), ...fixed];
    const opponent = menu("Opponent", options, match.opponent, (chosen) => {
      this.#takeOpponent(chosen);
      allow();
    });
    const sides = seatsFrom(players.opener, players.sides).map((n) => [n, players.sides[n][0]]);
    opponent.classList.add("wide");
    if (sides.length === 1) return; // a puzzle has no opponent, and its model only analyses
    this.#menus.append(
      opponent,
      menu("You play", sides, match.person, (side) => this.#takeSide(side)),
      strength,
    );
    allow();
  }

  /** Who plays the game on the board. After its end, the menus choose for the next one. */
  #seats() {
    return this.#match.seats ?? this.#match;
  }

  #opponent() {
    return this.#seats()
      .opponent.match(/(\w+) (.*)/s)
      .slice(1);
  }

  #isPlayable() {
    return !this.#match.seats && this.#position?.mover === this.#match.person;
  }

  #show() {
    const position = this.#position;
    const { mover, returns, played } = position;
    const { resigned, seats } = this.#match;
    const { person } = this.#seats();
    const names = this.#names();
    let [player, text] = [mover, mover === person ? "Your move" : `${names[mover]} is thinking`];
    const last = played.at(-1);
    const passed = last?.player >= 0 && last.player !== person && /^pass$/i.test(last.name);
    if (mover === person && passed) text = `${position.sides[last.player][0]} passes. Your move`;
    if (mover === "chance") text = "Rolling";
    if (resigned) [player, text] = [person, "Your opponent resigns. You win."];
    if (mover === null) {
      player = winner(returns);
      const own = player === null ? "" : ` You ${player === person ? "win" : "lose"}.`;
      text = `${ending(position)}.${own}`;
    }
    put(this.#status, status(position, player, text));
    this.#status.classList.toggle("thinking", !seats && mover !== person);
    this.#board.show(
      mover === "chance" ? { ...position, moves: [] } : position,
      this.#isPlayable(),
    );
    this.#caption.textContent = position.caption;
    const gameTree = GameTree.ofRecord({ line: this.#line(), names }, played);
    this.#list.show(gameTree, this.#players);
    this.#list.point(gameTree.path().at(-1));
    this.#match.ownMove = played.findLastIndex((move) => move.player === person);
    this.#undo.disabled = !this.#hasBegun();
  }

  #stall() {
    this.#status.classList.remove("thinking");
    put(
      this.#status,
      h("strong", {}, "The game cannot go on"),
      button("Try again", () => this.enter()),
    );
  }

  #names() {
    const name = this.#opponent()[1].replace(/.*\/(?=pretrained)/, "");
    return this.#players.sides.map((_, side) => (side === this.#seats().person ? "You" : name));
  }

  /** Whether the person has moved. */
  #hasBegun() {
    return this.#match.actions.length > 0 && this.#match.ownMove >= 0;
  }

  #takeBack() {
    const { actions, ownMove, seats } = this.#match;
    if (seats) this.#players = null; // the menus go back to those who were playing
    this.#change({ ...seats, actions: actions.slice(0, ownMove), resigned: false, seats: null });
  }

  /** In a game that the person has begun, the two change places. */
  #takeSide(person) {
    this.#change({ person, actions: this.#hasBegun() ? this.#match.actions : [] });
  }

  /** A user's model brings its own board, unless a game that it can play is under way. */
  #takeOpponent(opponent) {
    const model = this.#players.models.find(({ name }) => `model ${name}` === opponent);
    const staying = model?.fits && (model.kind === "shipped" || this.#hasBegun());
    if (model && model.game !== this.#match.game && !staying)
      this.#switchTo(model.game, { opponent });
    else this.#change({ opponent });
  }

  /** A new board of the same game keeps the side, and any opponent but a pretrained one. */
  #switchTo(game, choices = {}) {
    const left = this.#match;
    const same = familyOf(game) === familyOf(left.game);
    const key = same ? String : familyOf;
    const waiting = this.#others.find((match) => key(match.game) === key(game));
    const opponent = left.opponent.includes("/pretrained") ? "" : left.opponent;
    const kept = same ? { person: left.person, opponent } : {};
    const others = this.#others.filter((match) => match !== waiting);
    this.#others = this.#hasBegun() ? [left, ...others] : others;
    this.#match = waiting ?? newMatch(game, { simulations: left.simulations, ...kept });
    this.#players = null;
    this.#change(choices);
  }

  #record() {
    const { actions, resigned } = this.#match;
    const { person } = this.#seats();
    const result = resigned ? { value: 1 - 2 * person, ending: "resigned" } : {};
    const [kind, name] = this.#opponent();
    const model = kind === "model" ? name : undefined;
    const view = { viewer: person, ply: actions.length, model };
    return { line: this.#line(), names: this.#names(), ...view, ...result };
  }

  #save() {
    const { line, names, value, ending } = this.#record();
    download("record", { ...line, players: names, value, ending }).catch(warn);
  }
}
