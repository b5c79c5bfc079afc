// One chart: a curve for each run, with its interval, and a readout under the pointer.

import { duration, h, put, s, swatch, whole } from "./dom.js";

const PAD = { left: 50, right: 14, top: 12, bottom: 24 };
const CLOCK = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const FEW = 40; // a curve with up to so many points shows them
const DASHES = ["", "6 4", "2 3"]; // for a run that was rated with several sets of options

let pointed = null; // {chart, clientX}, so that a readout outlives the chart that a new one replaces

const labelOf = ({ run, options }) => (options ? `${run}:${options}` : run);
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const figure = (value) => (Math.abs(value) >= 1000 ? whole(value) : `${+value.toPrecision(4)}`);
const tickText = (value) => (Math.abs(value) >= 100_000 ? compact.format(value) : figure(value));

/** The smallest of 1, 2, 5, 10, 20 and so on that is at least `rough`. */
function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= rough);
}

const multiples = (step, first, last) =>
  Array.from({ length: last - first + 1 }, (_, n) => (first + n) * step);

/** Round numbers that enclose the values. */
function valueTicks(values) {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  if (high - low <= 1e-6 * Math.abs(high))
    [low, high] = [Math.min(0, 2 * low), Math.max(0, 2 * high) || 1];
  const step = Math.max(roundStep((high - low) / 4), values.every(Number.isInteger) ? 1 : 0);
  return multiples(step, Math.floor(low / step), Math.ceil(high / step));
}

function axisTicks(axis, end, most) {
  const rough = Math.max(1, end / most);
  const clock = () =>
    CLOCK.find((step) => step >= rough) ?? 86400 * Math.max(1, roundStep(rough / 86400));
  const step = axis === "seconds" ? clock() : roundStep(rough);
  return multiples(step, 0, Math.floor(end / step));
}

/** `axis` is "seconds" or "steps", and runs from 0 to `end`. `colours` is a Map by run. */
export function chart({ title, note, curves }, colours, axis, end) {
  const plot = s("svg", { role: "img", "aria-label": title });
  const readout = h("div.readout", { hidden: true });
  const caption = h("figcaption", {}, h("h3", {}, title), h("span.faint", { title: note }, note));
  const ticks = valueTicks(
    curves.flatMap((curve) => [...curve.values, ...curve.low, ...curve.high]),
  );
  const dashes = (curve) =>
    DASHES[curves.filter(({ run }) => run === curve.run).indexOf(curve) % 3];
  const stroke = (curve) => ({ stroke: colours.get(curve.run), "stroke-dasharray": dashes(curve) });
  const sample = (curve) => s("svg", {}, s("path.curve", { d: "M0 5h18", ...stroke(curve) }));
  const keys = curves.map((curve) => h("span", {}, sample(curve), labelOf(curve)));
  const along = (at) => (axis === "seconds" ? duration(at) : tickText(at));

  function draw({ width, height }) {
    const x = (at) => PAD.left + (at / end) * (width - PAD.left - PAD.right);
    const y = (value) =>
      PAD.top +
      ((ticks.at(-1) - value) / (ticks.at(-1) - ticks[0])) * (height - PAD.top - PAD.bottom);
    const points = (curve, values) => values.map((value, n) => [x(curve[axis][n]), y(value)]);
    const dot = ([cx, cy], r, { run }) => s("circle", { cx, cy, r, fill: colours.get(run) });
    const band = (curve) => [...points(curve, curve.high), ...points(curve, curve.low).reverse()];
    const cursor = s("g.cursor");
    put(
      plot,
      ticks.map((value) => [
        s("path.grid", { d: `M${PAD.left} ${Math.round(y(value)) + 0.5}H${width - PAD.right}` }),
        s("text", { x: PAD.left - 6, y: y(value) + 4, "text-anchor": "end" }, tickText(value)),
      ]),
      axisTicks(axis, end, width / 80).map((at) =>
        s(
          "text",
          { x: Math.min(x(at), width - 22), y: height - 6, "text-anchor": "middle" },
          along(at),
        ),
      ),
      curves
        .filter((curve) => curve.low.length)
        .map((curve) => {
          const colour = colours.get(curve.run);
          return s("polygon.band", {
            points: band(curve),
            fill: colour,
            stroke: colour,
            "stroke-width": 3,
          });
        }),
      curves.map((curve) => [
        s("polyline.curve", { points: points(curve, curve.values), ...stroke(curve) }),
        curve.values.length <= FEW &&
          points(curve, curve.values).map((point) => dot(point, 2.2, curve)),
      ]),
      cursor,
    );

    plot.onpointerleave = () => {
      put(cursor);
      readout.hidden = true;
      pointed = null;
    };
    plot.onpointermove = plot.onpointerdown = ({ clientX }) => {
      pointed = { chart: title + note, clientX };
      const pointer = clientX - plot.getBoundingClientRect().left;
      const found = curves.map((curve) => {
        const gaps = curve[axis].map((at) => Math.abs(x(at) - pointer));
        return [curve, gaps.indexOf(Math.min(...gaps))];
      });
      put(
        cursor,
        found.map(([curve, n]) => dot([x(curve[axis][n]), y(curve.values[n])], 4.5, curve)),
      );
      put(
        readout,
        found.map(([curve, n]) => reading(curve, n)),
      ).hidden = false;
      const onRight = pointer < width / 2;
      Object.assign(readout.style, { left: onRight ? "" : "56px", right: onRight ? "16px" : "" });
    };
    if (pointed?.chart === title + note) plot.onpointermove(pointed);
  }

  function reading(curve, n) {
    const { run, values, low, high, [axis]: places } = curve;
    const interval = low.length ? `${figure(low[n])} to ${figure(high[n])}, ` : "";
    const where = h("span.faint", {}, `${interval}${labelOf(curve)} at ${along(places[n])}`);
    return h("div.row", {}, swatch(colours.get(run)), h("strong", {}, figure(values[n])), where);
  }

  const sizes = new ResizeObserver(() =>
    plot.isConnected ? draw(plot.getBoundingClientRect()) : sizes.disconnect(),
  );
  const element = h("figure.card.chart", {}, caption, plot, h("div.legend", {}, keys), readout);
  sizes.observe(element);
  return element;
}
