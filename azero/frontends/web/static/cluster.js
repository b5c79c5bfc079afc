// For each run with workers: what holds it up, and what each of its nodes is doing.

import { h, percent, table, whole } from "./dom.js";

const REMEDIES = {
  "self-play": "More workers would speed it up.",
  inference: "The GPUs of self-play are full.",
  intake: "Storing the games takes most of the learner's time.",
  "the learner": "The workers wait for it.",
};

const NODE_COLUMNS = [
  [".text", "Node", (node) => node.name],
  ["", "Workers", (node) => h(node.workers ? "span" : "span.bad", {}, whole(node.workers))],
  ["", "Simulations/s", (node) => whole(node.simulations_per_second)],
  ["", "GPUs", (node) => whole(node.gpus)],
  ["", "Busy", (node) => (node.gpu_busy === null ? "" : percent(node.gpu_busy))],
];

function clusterPanel({ name, live, cluster: { limit, nodes } }) {
  const line = h(
    "p",
    {},
    h("strong", {}, `${name}: `),
    `the limit ${live ? "is" : "was"} ${limit}. `,
    live && h("span.faint", {}, REMEDIES[limit]),
  );
  return h("div.card.cluster", {}, line, table("table", NODE_COLUMNS, nodes));
}

/** Of the runs on the charts. One that has ended on a single machine's CPUs has none. */
export const clusterPanels = (runs, colours) =>
  runs
    .filter(({ name, cluster }) => cluster && colours.has(name))
    .filter(({ live, cluster: { nodes } }) => live || nodes.length > 1 || nodes[0]?.gpus)
    .map(clusterPanel);
