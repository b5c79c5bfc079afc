// What a report's file runs.

import { clusterPanels } from "./cluster.js";
import { AXES, COLOURS, chartGroups, runTable, runWarnings } from "./dashboard.js";
import { h, put, segments } from "./dom.js";

const { written, runs, charts } = JSON.parse(document.querySelector("#data").textContent);
const colours = new Map(runs.map(({ name }, n) => [name, COLOURS[n]]));
const groups = h("div.stack");
const show = (axis) => put(groups, chartGroups(charts, colours, axis));

const date = h("span.faint", {}, ` as of ${new Date(1000 * written).toLocaleString()}`);
const heading = h(
  "div.row.spread",
  {},
  h("h1", {}, "Training report", date),
  segments(AXES, "seconds", show),
);
const parts = [
  h("div.card.runs", {}, runTable(runs, colours)),
  runWarnings(runs, colours),
  clusterPanels(runs, colours),
  groups,
];
put(document.querySelector("main"), h("div.stack", {}, heading, parts));
show("seconds");
