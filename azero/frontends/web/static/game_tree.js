// A game as a tree of moves. A node has the fields of azero.rules.game_trees.Node, and its `children`.

export class GameTree {
  /** `saved` is a game tree as the server gives it, or as `flat` does. */
  constructor({ nodes, game, reviewer, viewer, ...saved }) {
    const { names, value, returns, ending, result, title, tags } = saved;
    this.facts = { game, names, value, returns, ending, result, title, tags };
    this.reviewer = reviewer; // {model, simulations}: what made the nodes' `verdict`s
    this.viewer = viewer ?? null;
    const made = [];
    for (const node of nodes) made.push(attach(made[node.parent], node));
    this.root = made[0];
  }

  /** A record is {line, names?, title?, comments?, value?, ending?}, and `played` its moves' names. */
  static ofRecord({ line, comments = {}, ...facts }, played) {
    const moves = played.map((move, n) => ({ ...move, parent: n, actions: [line.actions[n]] }));
    const nodes = [{ parent: -1, start: line.start }, ...moves];
    for (const [ply, comment] of Object.entries(comments)) nodes[ply].comment = comment;
    return new GameTree({ ...facts, game: line.game, nodes });
  }

  get game() {
    return this.facts.game;
  }

  get hasResult() {
    return Boolean(this.facts.result || this.facts.returns) || (this.facts.value ?? null) !== null;
  }

  /** Every node, each before its children. */
  nodes() {
    const [found, todo] = [[], [this.root]];
    while (todo.length) {
      found.push(todo.pop());
      todo.push(...found.at(-1).children.toReversed());
    }
    return found;
  }

  /** For the browser's store. */
  flat() {
    const nodes = this.nodes();
    const numbers = new Map(nodes.map((node, n) => [node, n]));
    const plain = ({ children, parent, ...rest }) => ({
      ...rest,
      parent: numbers.get(parent) ?? -1,
    });
    return { ...this.facts, reviewer: this.reviewer, viewer: this.viewer, nodes: nodes.map(plain) };
  }

  /** For the server to write. */
  toSave() {
    return { ...this.facts, nodes: this.flat().nodes.map(({ verdict, ...node }) => node) };
  }

  /** From the root through the node, and on by the first moves as far as they can be played. */
  path(node = this.root) {
    const path = [];
    for (let each = node; each; each = each.parent) path.push(each);
    path.reverse();
    while (nextOf(path.at(-1))) path.push(nextOf(path.at(-1)));
    return path;
  }

  /** Whether the node is the main line's last, and not the root. */
  endsAt(node) {
    return Boolean(node.parent) && !node.children.length && node === this.path().at(-1);
  }

  /** The main line's moves, without chance's. */
  moves() {
    return this.path().filter(({ actions, player }) => actions.length && player >= 0);
  }

  /** The node's position, as the server takes it. A game may go on where its file does. */
  line(node) {
    const parts = [];
    let from = node;
    for (; from.parent && !from.start; from = from.parent) parts.push(from.actions);
    const actions = [from.actions, ...parts.reverse()].flat();
    const goesOn = node.children.some((child) => child.actions.length && !child.start);
    return { game: this.game, start: from.start ?? "", actions, recorded: actions.length + goesOn };
  }

  /** The child with that move, which is added if it is new. `move` is {action, name, player, number}. */
  play(node, { action, ...move }) {
    const known = node.children.find(
      ({ actions, start }) => `${actions}` === `${action}` && !start,
    );
    if (known) return known;
    // Moves after the end of a decided game were not played in it, so they branch off its last move.
    if (this.hasResult && this.endsAt(node)) {
      const { actions, start, name, player, number, notes } = node;
      const twin = node.parent.children.find((each) => each !== node && each.name === name);
      const copy = { actions, start, name, player, number, ...(start && { notes }) };
      return this.play(twin ?? attach(node.parent, copy), { action, ...move });
    }
    return attach(node, { ...move, actions: [action] });
  }
}

function attach(parent, fields) {
  const node = { actions: [], ...fields, parent, children: [] };
  parent?.children.push(node);
  return node;
}

/** The main move after the node, if it can be played. */
export const nextOf = ({ children: [first] }) => (first && !first.fault ? first : undefined);

/** The first move of the variation that the node is in. On the main line there is none. */
export function branchOf(node) {
  while (node.parent && node.parent.children[0] === node) node = node.parent;
  return node.parent && node;
}
