// The review of a whole game: a curve of its value, the worst moves, and what was better.

import { Latest, post } from "./api.js";
import { button, counted, h, put, s, swatch } from "./dom.js";
import { written } from "./moves.js";

const BATCH = 9; // moves in a request: the server judges some, and looks at the next
const WORST = 6;

export class Review {
  element = h("div.card.stack.review");

  #latest = new Latest();
  #host;
  #running = null; // the game tree that is being reviewed
  #shown; // {gameTree, node, players}: the node is that on the board

  /**
   * `host` has thinker(), which gives {model, simulations}; go(node); follow(node, verdict), to show
   * the better line; and changed(), for when there are new verdicts.
   */
  constructor(host) {
    this.#host = host;
  }

  stop() {
    this.#latest.abort();
    this.#running = null;
  }

  show(gameTree, node, players) {
    this.#shown = { gameTree, node, players };
    if (this.#running !== gameTree) this.stop();
    const moves = gameTree.moves();
    const judged = moves.filter(({ verdict }) => verdict);
    const label = !judged.length
      ? "Review the game"
      : this.#isCurrent(gameTree)
        ? "Go on"
        : "Review again";
    const action = this.#running
      ? button("Stop", () => this.#finish())
      : (judged.length < moves.length || !this.#isCurrent(gameTree)) &&
        button(label, () => this.#start(gameTree));
    const { model, simulations } = gameTree.reviewer ?? {};
    const progress =
      judged.length < moves.length
        ? `${judged.length} of ${counted(moves.length, "move")}`
        : `${model?.split("/").at(-1) || "search alone"}, ${counted(simulations, "simulation")}`;
    const begun = judged.length > 0 || Boolean(this.#running);
    put(
      this.element,
      h(
        begun ? "div.row.spread" : "div.row.fill",
        {},
        begun && h("span.faint", {}, progress),
        action,
      ),
      begun && [this.#curve(moves), this.#worst(moves), this.#verdict(node)],
    ).hidden = !moves.length;
  }

  #redraw() {
    const { gameTree, node, players } = this.#shown;
    this.show(gameTree, node, players);
  }

  #finish() {
    this.stop();
    this.#redraw();
  }

  #isCurrent(gameTree) {
    return JSON.stringify(gameTree.reviewer) === JSON.stringify(this.#host.thinker());
  }

  #start(gameTree) {
    if (!this.#isCurrent(gameTree)) for (const node of gameTree.nodes()) delete node.verdict;
    gameTree.reviewer = this.#host.thinker();
    this.#running = gameTree;
    this.#redraw();
    this.#latest.run(
      (signal) => this.#judge(gameTree, signal),
      () => this.#finish(),
    );
  }

  async #judge(gameTree, signal) {
    for (;;) {
      const left = gameTree.moves().filter(({ verdict }) => !verdict);
      if (!left.length) return this.#finish();
      const lines = left.slice(0, BATCH).map((node) => gameTree.line(node));
      const { moves } = await post("review", { ...gameTree.reviewer, lines }, signal);
      moves.forEach((verdict, n) => (left[n].verdict = verdict));
      this.#host.changed();
      this.#redraw();
    }
  }

  /**
   * The first player's expected score after each move; with more than two sides, after its own.
   * A click goes to the nearest move.
   */
  #curve(moves) {
    const { node, players } = this.#shown;
    const { sides, opener, scored } = players;
    const isDuel = sides.length === 2 && !scored;
    const counts = (verdict) => verdict && (isDuel || verdict.player === opener);
    const own = moves.map(({ verdict }) => verdict).filter(counts);
    const scores = scored ? own.flatMap((each) => [each.score, each.best_score]) : [0, 1];
    const [low, high] = [Math.min(...scores), Math.max(...scores)];
    const share = (score) => (high > low ? (score - low) / (high - low) : 0.5);
    const [width, height] = [300, 80];
    const x = (n) => ((n + 1) / (moves.length + 0.4)) * width;
    const y = ({ player }, score) =>
      4 + (height - 8) * (player === opener ? 1 - share(score) : share(score));
    const judged = moves.flatMap(({ verdict }, n) =>
      counts(verdict) ? [{ verdict, at: [x(n), y(verdict, verdict.score)] }] : [],
    );
    const [first] = own;
    const points = [
      [0, first ? y(first, first.best_score) : height / 2],
      ...judged.map(({ at }) => at),
    ];
    const end = moves.at(-1).verdict ? width : points.at(-1)[0];
    points.push([end, points.at(-1)[1]]);
    const onclick = ({ clientX, currentTarget }) => {
      const box = currentTarget.getBoundingClientRect();
      const n = Math.round(((clientX - box.left) / box.width) * (moves.length + 0.4)) - 1;
      this.#host.go(moves[Math.max(0, Math.min(n, moves.length - 1))]);
    };
    const dot = ({ verdict, at: [cx, cy] }) =>
      verdict.mark && s("circle", { cx, cy, r: 3.2, "data-mark": verdict.mark });
    const name = `${sides[opener][0]}'s expected score after each move`;
    return s(
      "svg.values",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name, onclick },
      s("title", {}, name),
      s("rect", { width: end, height, fill: isDuel ? sides[1 - opener][1] : "none" }),
      s("polygon", { points: [[0, height], ...points, [end, height]], fill: sides[opener][1] }),
      isDuel && s("path.even", { d: `M0 ${height / 2}H${width}` }),
      moves.includes(node) && s("path.here", { d: `M${x(moves.indexOf(node))} 0V${height}` }),
      judged.map(dot),
    );
  }

  #worst(moves) {
    const { gameTree, players } = this.#shown;
    const named = gameTree.path().filter(({ name }) => name);
    const marked = moves.filter(({ verdict }) => verdict?.mark);
    const entry = (node) => {
      const { move, mark, loss, player } = node.verdict;
      const number = node.number || named.indexOf(node) + 1;
      const text = `${number} ${move}${mark} −${written(players, loss)}`;
      return button([swatch(players.sides[player][1]), text], () => this.#host.go(node));
    };
    const worst = marked.sort((a, b) => b.verdict.loss - a.verdict.loss).slice(0, WORST);
    return (
      worst.length > 0 && h("div.row.worst", { "aria-label": "The worst moves" }, worst.map(entry))
    );
  }

  #verdict(node) {
    if (!node.verdict) return h("p.faint", {}, "Click the curve, or step to a move.");
    const { move, best, mark, score, best_score: bestScore, loss, line } = node.verdict;
    const write = (figure) => written(this.#shown.players, figure);
    const played = ["Played ", h("strong", {}, move + mark), ` (${write(score)})`];
    if (loss < 0.005) return h("p.verdict", {}, played, ". The search finds nothing better.");
    const follow = button(line.join(" "), () => this.#host.follow(node, node.verdict), {
      class: "line",
      title: "Show this line on the board",
    });
    const better = [", better ", h("strong", {}, best), ` (${write(bestScore)})`];
    return [h("p.verdict", {}, played, better, `: a loss of ${write(loss)}.`), follow];
  }
}
