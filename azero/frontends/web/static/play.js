// The Play view: a person against a model or a fixed opponent.

import { Latest, download, get, pause, post, recall, remember, warn } from "./api.js";
import { Board } from "./board.js";
import { button, h, menu, put } from "./dom.js";
import { entryOf, firstBoard, gameMenus, modelOptions, strengthMenu } from "./menus.js";
import { MoveList, status, verdict, winner } from "./moves.js";

const BEAT = 250; // milliseconds that the opponent takes at least, so that its moves can be followed

export class Play {
  #games;
  #analyse;
  #latest = new Latest();
  #players; // of the game at hand
  #position;
  /** `opponent` is "model NAME" or "fixed NAME". */
  #match = { game: "", actions: [], person: null, opponent: "", simulations: 128, resigned: false };

  #board = new Board((action) => this.#change({ actions: [...this.#match.actions, action] }));
  #list = new MoveList();
  #status = h("div.row.status", { role: "status" });
  #caption = h("p.faint");
  #menus = h("div.card.fields");
  #undo = button("Undo", () => this.#takeBack());
  #typed = h("input", { type: "text", placeholder: "Type a move", "aria-label": "Type a move" });

  constructor(games, analyse) {
    [this.#games, this.#analyse] = [games, analyse];
    const saved = recall("play");
    this.#match =
      saved && entryOf(games, saved.game) ? saved : { ...this.#match, game: firstBoard(games) };
    const restart = () => this.#change({ actions: [], resigned: false });
    const actions = h(
      "div.row.fill",
      {},
      button("New game", restart, { class: "primary" }),
      this.#undo,
      button("Analyse", () => this.#analyse(this.#record())),
      button("Save", () => this.#save()),
    );
    this.#typed.onkeydown = (event) => event.key === "Enter" && this.#type().catch(warn);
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
      h("aside.stack.panel", {}, actions, this.#menus, this.#list.element, this.#typed),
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
    this.#board.lock();
    this.#latest.run(
      (signal) => this.#go(signal),
      () => this.#stall(),
    );
  }

  /** Shows the position, and lets the opponent and the dice move until it is the person's turn. */
  async #go(signal) {
    const match = this.#match;
    if (!this.#players) await this.#prepare(signal);
    const [kind, name] = this.#opponent();
    const thinker =
      kind === "model" ? { model: name, simulations: match.simulations } : { opponent: name };
    for (;;) {
      const line = { game: match.game, actions: match.actions };
      this.#position = await post("position", { ...line, viewer: match.person }, signal);
      remember("play", match);
      this.#show();
      if (match.resigned || [null, match.person].includes(this.#position.mover)) return;
      const [{ action }] = await Promise.all([
        post("move", { ...line, ...thinker }, signal),
        pause(BEAT, signal),
      ]);
      Object.assign(
        match,
        action === null ? { resigned: true } : { actions: [...match.actions, action] },
      );
    }
  }

  async #prepare(signal) {
    const match = this.#match;
    put(
      this.#menus,
      gameMenus(this.#games, match.game, (game) => this.#switchTo(game)),
    );
    const players = (this.#players = await get("players", { game: match.game }, signal));
    const models = modelOptions(players.models).map(([name, ...rest]) => [
      `model ${name}`,
      ...rest,
    ]);
    const fixed = players.opponents.map((name) => [`fixed ${name}`, name, "Fixed opponents"]);
    const options = [...models, ...fixed];
    if (!options.some(([value]) => value === match.opponent)) {
      match.opponent = (models[0] ?? fixed[Math.min(2, fixed.length - 1)])[0];
    }
    match.person ??= players.opener;

    const strength = strengthMenu(match.simulations, (simulations) =>
      this.#change({ simulations }),
    );
    const allow = () => (strength.control.disabled = this.#opponent()[0] !== "model");
    const opponent = menu("Opponent", options, match.opponent, (chosen) => {
      this.#change({ opponent: chosen });
      allow();
    });
    const sides = [players.opener, 1 - players.opener].map((side) => [
      side,
      players.sides[side][0],
    ]);
    opponent.classList.add("wide");
    this.#menus.append(
      opponent,
      menu("You play", sides, match.person, (side) => this.#takeSide(side)),
      strength,
    );
    allow();
  }

  #opponent() {
    return this.#match.opponent.match(/(\w+) (.*)/s).slice(1);
  }

  #show() {
    const [position, { person, resigned }] = [this.#position, this.#match];
    const { mover, value } = position;
    let [player, text] = [
      mover,
      mover === person ? "Your move" : `${this.#names()[mover]} is thinking`,
    ];
    if (mover === "chance") text = "Rolling";
    if (resigned) [player, text] = [person, "Your opponent resigns. You win."];
    if (mover === null) {
      player = winner(value);
      text = value
        ? `${verdict(position.sides, value)}. You ${player === person ? "win" : "lose"}.`
        : "Draw.";
    }
    const playable = mover === person && !resigned;
    put(this.#status, status(position, player, text));
    this.#status.classList.toggle("thinking", !playable && !resigned && mover !== null);
    this.#board.show(mover === "chance" ? { ...position, moves: [] } : position, playable);
    this.#caption.textContent = position.caption;
    this.#list.show(position, this.#names(), this.#players.opener, position.played.length);
    this.#undo.disabled = this.#lastOwnMove() < 0;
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
    return this.#match.person ? [name, "You"] : ["You", name];
  }

  #lastOwnMove() {
    return (
      this.#position?.played.findLastIndex(({ player }) => player === this.#match.person) ?? -1
    );
  }

  #takeBack() {
    this.#change({ actions: this.#match.actions.slice(0, this.#lastOwnMove()), resigned: false });
  }

  /** In a game that the person has begun, the two change places. */
  #takeSide(person) {
    this.#change({
      person,
      actions: this.#lastOwnMove() < 0 ? [] : this.#match.actions,
      resigned: false,
    });
  }

  /** Another board of the same game keeps the side, and any opponent but a pretrained one. */
  #switchTo(game) {
    const same = entryOf(this.#games, game) === entryOf(this.#games, this.#match.game);
    if (!same) this.#match.person = null;
    if (!same || this.#match.opponent.includes("/pretrained")) this.#match.opponent = "";
    this.#players = null;
    this.#change({ game, actions: [], resigned: false });
  }

  async #type() {
    const [position, { game, person, resigned }] = [this.#position, this.#match];
    if (position.mover !== person || resigned) return;
    const actions = this.#match.actions.slice(0, position.played.length);
    const { action } = await post("action", { game, actions, move: this.#typed.value });
    if (position !== this.#position || game !== this.#match.game) return;
    this.#typed.value = "";
    this.#change({ actions: [...actions, action] });
  }

  #record() {
    const { game, actions, person, resigned } = this.#match;
    const result = resigned ? { value: 1 - 2 * person, ending: "resigned" } : {};
    const [kind, name] = this.#opponent();
    const model = kind === "model" ? name : undefined;
    return {
      line: { game, actions },
      names: this.#names(),
      viewer: person,
      ply: actions.length,
      model,
      ...result,
    };
  }

  #save() {
    const { line, names, value, ending } = this.#record();
    download({ ...line, players: names, value, ending }).catch(warn);
  }
}
