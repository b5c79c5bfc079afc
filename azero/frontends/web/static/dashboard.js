// The table of runs and their charts, on the page and in a report.

import { chart } from "./chart.js";
import { duration, h, points, swatch, table, whole } from "./dom.js";

export const COLOURS = [
  "#2b7de0",
  "#e8762c",
  "#1ba784",
  "#b357d6",
  "#d9425b",
  "#8c9a22",
  "#25aecf",
  "#8d7b6c",
];

export const AXES = [
  ["seconds", "By time"],
  ["steps", "By step"],
];

const known = (value, format) => (value === null ? "" : format(value));

function activity({ fault, live, silence }) {
  if (fault) return h("span.bad", {}, fault);
  if (live) return h("span.live", {}, "● live");
  return h(
    "span.faint",
    {},
    silence === null ? "starting" : `${duration(silence).split(" ")[0]} ago`,
  );
}

function actors({ workers, workers_wanted: wanted, worker_restarts: restarts }) {
  if (!wanted) return h("span.faint", {}, "one process");
  const text = `${workers ?? 0} of ${wanted}${restarts ? `, ${restarts} restarted` : ""}`;
  return h(workers < wanted || restarts ? "span.bad" : "span", {}, text);
}

const withMargin =
  (format) =>
  ([value, low, high]) => [
    format(value),
    high > low && h("span.faint", {}, ` ± ${format((high - low) / 2)}`),
  ];

const strength = (run) =>
  run.mean_return ? withMargin(points)(run.mean_return) : known(run.elo, withMargin(whole));

const COLUMNS = [
  [".text", "Game", (run) => run.game],
  [".text", "Last heard", activity],
  ["", "Time", (run) => known(run.seconds, duration)],
  ["", "Games", (run) => known(run.games, whole)],
  ["", "Steps", (run) => known(run.steps, whole)],
  ["", "Elo or score", strength],
  ["", "Actors", actors],
];

/** `colours` is a Map of the runs on the charts. With `choose`, each run has a checkbox. */
export function runTable(runs, colours, choose) {
  const name = (run) => {
    const checked = colours.has(run.name);
    const disabled = !checked && colours.size === COLOURS.length;
    const attributes = { checked, disabled, onchange: () => choose(run.name) };
    const box = choose && h("input", { type: "checkbox", "aria-label": run.name, ...attributes });
    return h("label.row", {}, box, swatch(colours.get(run.name) ?? "transparent"), run.name);
  };
  return table("table", [[".text", "Run", name], ...COLUMNS], runs);
}

/** What the runs on the charts say is going wrong. */
export const runWarnings = (runs, colours) =>
  runs
    .filter(({ name }) => colours.has(name))
    .flatMap(({ name, warnings }) =>
      warnings.map((text) => h("p.card.warning", {}, h("strong", {}, `${name}: `), text)),
    );

export function chartGroups(charts, colours, axis) {
  if (!charts.length) return h("p.empty", {}, "There are no numbers yet.");
  const end = Math.max(
    1,
    ...charts.flatMap(({ curves }) => curves.map((curve) => curve[axis].at(-1))),
  );
  const isZero = ({ curves }) =>
    curves.every(({ values, low }) => !low.length && !values.some(Boolean));
  return [...Map.groupBy(charts, ({ group }) => group)].map(([group, members]) => {
    const zeros = members.filter(isZero).map(({ title }) => title);
    const drawn = members.filter((each) => !isZero(each));
    return [
      h(
        "div.row",
        {},
        h("h2", {}, group),
        zeros.length > 0 && h("span.faint", {}, `Zero throughout: ${zeros.join(" · ")}`),
      ),
      h(
        "div.charts",
        {},
        drawn.map((each) => chart(each, colours, axis, end)),
      ),
    ];
  });
}
