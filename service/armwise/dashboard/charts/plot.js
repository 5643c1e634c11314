// Charts in SVG. Places run from 0 to 1, rightward and upward, so that a chart fits any width unmeasured.

import { html, svg } from "../dom.js";
import { swatch } from "../parts.js";

const percent = (place) => `${(100 * place).toFixed(2)}%`;

/** The function that puts the least of these values at 0 and the greatest at 1. */
export function scale(values) {
  const [low, greatest] = [Math.min(...values), Math.max(...values)];
  const high = greatest > low ? greatest : low + (Math.abs(low) || 1);
  return Object.assign((value) => (value - low) / (high - low), { low, high });
}

/** Round values along a scale, at most `most` steps apart in all. */
export function ticks(place, write, most = 5) {
  const rough = (place.high - place.low) / most;
  const step = [1, 2, 5, 10]
    .map((each) => each * 10 ** Math.floor(Math.log10(rough)))
    .find((s) => s >= rough);
  const first = Math.ceil(place.low / step);
  return Array.from({ length: most + 1 }, (_, at) => (first + at) * step)
    .filter((value) => place(value) <= 1)
    .map((value) => ({ at: place(value), text: write(value) }));
}

const point = ([x, y]) => `${x.toFixed(4)} ${(1 - y).toFixed(4)}`;

/** A path through [x, y] places. The classes give its colour, and say whether it is filled. */
export const line = (points, classes) => svg.path({ class: classes, d: `M${points.map(point).join("L")}` });

export const box = (left, right, top, classes) =>
  svg.rect({ class: classes, x: left, y: 1 - top, width: right - left, height: top });

/** The round ends of lines without length, which unlike circles stay round when the chart is stretched. */
export const dots = (points, colour) =>
  svg.path({ class: `dots ${colour}`, d: points.map((each) => `M${point(each)}h0`).join("") });

/** `across` and `up` are ticks. `readings` has a text for each strip of the chart, from left to right. */
export function plot({ name, shapes, across, up = [], readings = [] }) {
  const rule = (at) => svg.line({ class: "rule", x2: "100%", y1: percent(1 - at), y2: percent(1 - at) });
  const anchor = (at) => (at > 0.95 ? "end" : at < 0.03 ? "start" : "middle");
  return html.div(
    { class: up.length ? "plot with-axis" : "plot" },
    svg.svg(
      { role: "img", "aria-label": name },
      svg.g((up.length ? up : [{ at: 0 }]).map(({ at }) => rule(at))),
      svg.svg({ class: "shapes", viewBox: "0 0 1 1", preserveAspectRatio: "none" }, shapes),
      svg.g(
        up.map(({ at, text }) => svg.text({ x: -8, y: percent(1 - at), dy: 4, "text-anchor": "end" }, text)),
      ),
      svg.g(
        across.map(({ at, text }) =>
          svg.text({ x: percent(at), y: "100%", dy: 18, "text-anchor": anchor(at) }, text),
        ),
      ),
    ),
    html.div({ class: "readings", "aria-hidden": "true" }, readings.map(reading)),
  );
}

/** The strips share the width equally, and show their text by CSS alone. A tap works as pointing does. */
const reading = (text, at, all) =>
  html.div({ tabindex: -1, class: at < all.length / 2 ? "early" : "late" }, text && html.span(text));

export const legend = (entries) =>
  html.div(
    { class: "legend" },
    entries.map(([colour, name]) => html.span({ class: "arm" }, swatch(colour), name)),
  );

/** An estimate as a dot on its interval, which runs to the edge where it has no bound. */
export function intervalBar(place, estimate, [low, high], colour, mark) {
  const at = (value) => percent(Math.min(Math.max(place(value), 0), 1));
  return svg.svg(
    { class: `interval ${colour}`, "aria-hidden": "true" },
    mark !== undefined && svg.line({ class: "mark", x1: at(mark), x2: at(mark), y1: -8, y2: 24 }),
    svg.line({ x1: at(low ?? -Infinity), x2: at(high ?? Infinity), y1: 8, y2: 8 }),
    svg.circle({ cx: at(estimate), cy: 8, r: 4.5 }),
  );
}
