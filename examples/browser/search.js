// AlphaZero's tree search (PUCT), one position at a time.

const EXPLORATION = 1.5;

/** The most visited move, and its value for the mover from -1 to 1. */
export async function search(network, position, simulations) {
  const root = { position, visits: 0, total: 0 };
  for (let done = 0; done <= simulations; done++) await simulate(network, root);
  const merit = (child) => child.visits + child.prior;
  const best = root.children.reduce((a, b) => (merit(b) > merit(a) ? b : a));
  return { move: best.move, value: best.visits ? -best.total / best.visits : root.total };
}

/** Descends to a new node or to the game's end. Returns the value for this node's mover. */
async function simulate(network, node) {
  let value;
  if (node.children) {
    const child = select(node);
    child.position ??= network.rules.play(node.position, child.move);
    value = -(await simulate(network, child));
  } else {
    value = await expand(network, node);
  }
  node.visits += 1;
  node.total += value;
  return value;
}

async function expand(network, node) {
  const moves = network.rules.moves(node.position);
  if (!moves.length) return node.position.won ? -1 : 0; // the last to move has won, or nobody
  const { policy, value } = await network.evaluate(node.position, moves);
  node.children = moves.map((move, i) => ({ move, prior: policy[i], visits: 0, total: 0 }));
  return value;
}

/** A move that has had no visit is taken to be as good as the position. */
function select(node) {
  const score = (child) =>
    (child.visits ? -child.total / child.visits : node.total / node.visits) +
    (EXPLORATION * child.prior * Math.sqrt(node.visits)) / (1 + child.visits);
  return node.children.reduce((a, b) => (score(b) > score(a) ? b : a));
}
