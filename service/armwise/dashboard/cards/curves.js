// Posterior curves, drawn from each arm's mean and interval.

import { legend, line, plot, scale, ticks } from "../charts/plot.js";
import { styleOf } from "../format.js";
import { card, empty, named } from "../parts.js";

const POINTS = 81;
const DEVIATIONS = 4;

/** Log density up to a constant: a Beta with these moments for a rate, and a normal for an amount. */
function logDensity(mean, deviation, binary) {
  if (!binary) return (x) => -(((x - mean) / deviation) ** 2) / 2;
  const weight = Math.max((mean * (1 - mean)) / deviation ** 2 - 1, 2);
  const [a, b] = [mean, 1 - mean].map((part) => Math.max(part * weight - 1, 0));
  return (x) => a * Math.log(x) + b * Math.log1p(-x);
}

/** Points along the arm's density, with a peak of 1. */
function curve({ arm, mean, interval: [low, high] }, binary) {
  const deviation = (high - low) / (2 * 1.96) || Math.abs(mean) * 1e-9 || 1e-9;
  let [from, to] = [mean - DEVIATIONS * deviation, mean + DEVIATIONS * deviation];
  if (binary) [from, to] = [Math.max(from, 1e-12), Math.min(to, 1 - 1e-12)];
  const xs = Array.from({ length: POINTS }, (_, at) => from + ((to - from) * at) / (POINTS - 1));
  const logs = xs.map(logDensity(mean, deviation, binary));
  const peak = Math.max(...logs);
  return { arm, deviation, from, to, points: xs.map((x, at) => [x, Math.exp(logs[at] - peak)]) };
}

export function curvesCard({ experiment, results, colours }) {
  if (results.states) return null;
  const style = styleOf(experiment.reward);
  const note = `Where each arm's true ${style.name.toLowerCase()} may lie. Narrower is surer.`;
  const head = { id: "curves", title: "What it believes", note };
  const arms = colours.among(results.arms).filter(({ decisions }) => decisions);
  if (!results.rewards || !arms.length) return card(head, empty("The curves appear with the first rewards."));

  const curves = arms.map((arm) => curve(arm, experiment.reward.kind === "binary"));
  const x = scale(curves.flatMap(({ from, to }) => [from, to]));
  const narrowest = Math.min(...curves.map(({ deviation }) => deviation));
  const shapes = curves.map(({ arm, deviation, from, to, points }) => {
    // At their true heights, a well-known arm would flatten all the others.
    const height = 0.95 * Math.sqrt(narrowest / deviation);
    const outline = points.map(([at, density]) => [x(at), density * height]);
    return line([[x(from), 0], ...outline, [x(to), 0]], `filled ${colours.of(arm)}`);
  });
  return card(
    head,
    plot({ name: head.title, shapes, across: ticks(x, style.tick, 6) }),
    legend(arms.map(({ arm }) => [colours.of(arm), named(arm)])),
  );
}
