// How long after their decisions the rewards arrived.

import { box, plot, scale, ticks } from "../charts/plot.js";
import { duration, percent, plural, share, sum } from "../format.js";
import { card, empty } from "../parts.js";

const FEWEST_PLACES = 5;
const MOST_LABELS = 6;

/** The shortest of the limits within which this share of the rewards arrived. */
export function delayCovering(delays, part) {
  let left = part * sum(delays.map(({ rewards }) => rewards));
  return delays.find(({ rewards }) => (left -= rewards) <= 0)?.up_to_seconds ?? 0;
}

export function delaysCard({ timeline }) {
  const head = { id: "delays", title: "How late rewards arrive" };
  const total = sum(timeline.delays.map(({ rewards }) => rewards));
  if (!total) return card(head, empty("No reward has arrived yet."));
  const bars = timeline.delays.slice(timeline.delays.findIndex(({ rewards }) => rewards));
  const [half, most] = [0.5, 0.9].map((part) => duration(delayCovering(bars, part)));
  const note = `${half === most ? "Nine" : `Half within ${half}, and nine`} in ten within ${most}.`;

  const y = scale([0, ...bars.map(({ rewards }) => (1.05 * rewards) / total)]);
  const places = Math.max(bars.length, FEWEST_PLACES);
  const width = 1 / places;
  const shapes = bars.map(({ rewards }, at) =>
    box((at + 0.08) * width, (at + 0.92) * width, y(rewards / total), "area colour-delay"),
  );
  const across = bars
    .map(({ up_to_seconds: limit }, at) => ({
      at: (at + 0.5) * width,
      text: `≤${duration(limit, "narrow")}`,
    }))
    .filter((_, at) => at % Math.ceil(bars.length / MOST_LABELS) === 0);
  const readings = Array.from({ length: places }, (_, at) => bars[at] && reading(bars[at], total));
  return card({ ...head, note }, plot({ name: head.title, shapes, readings, across, up: ticks(y, percent) }));
}

const reading = ({ up_to_seconds: limit, rewards }, total) =>
  `Up to ${duration(limit)}\n${plural(rewards, "reward")} (${share(rewards / total)})`;
