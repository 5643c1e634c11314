// Traffic share and reward over time.

import { Periods } from "../charts/periods.js";
import { box, dots, legend, line, plot, scale, ticks } from "../charts/plot.js";
import { count, label, percent, share, shortened, styleOf, sum } from "../format.js";
import { card, empty, named } from "../parts.js";
import { delayCovering } from "./delays.js";

/** Buckets are joined until they hold about this many events, or chance would hide every trend. */
const STEADY = 100;
const MOST_LINES = 3;

const added = (all, key, length) => Array.from({ length }, (_, at) => sum(all.map((each) => each[key][at])));

/** Several series of the timeline as one, with its name and colour, in these periods. */
function joined(all, name, colour, periods) {
  const [shown, earned] = ["decisions", "reward_sum"].map((key) =>
    periods.sums(added(all, key, periods.buckets)),
  );
  return { name, colour, shown, earned };
}

const ofArm = (series, colours, periods) => joined([series], series.arm, colours.of(series.arm), periods);
const ofHoldout = (timeline, periods) => joined([timeline.holdout], "Holdout", "colour-holdout", periods);
const served = ({ shown }) => sum(shown) > 0;

export function trafficCard({ timeline, colours, results }) {
  const head = { id: "traffic", title: "Traffic share", note: "Which arms were shown, over time." };
  if (!timeline.start) return card(head, empty("This starts with the next decision."));
  const periods = new Periods(timeline, results.decisions / STEADY);
  const arms = colours.among(timeline.arms);
  const rest = [timeline.others, ...timeline.arms.filter((each) => !arms.includes(each))];
  const layers = [
    ...arms.map((each) => ofArm(each, colours, periods)),
    joined(rest, "Other arms", "colour-rest", periods),
    ofHoldout(timeline, periods),
  ].filter(served);
  const totals = added(layers, "shown", periods.length);
  const shareOf = (layer, at) => layer.shown[at] / totals[at] || 0;

  let floor = totals.map(() => 0);
  const shapes = layers.map((layer) => {
    const [bottom, top] = [floor, floor.map((height, at) => height + shareOf(layer, at))];
    floor = top;
    return line([...periods.steps(top), ...periods.steps(bottom).reverse()], `area ${layer.colour}`);
  });
  const readings = periods.readings((at) => [
    `${count(totals[at])} shown`,
    ...layers
      .filter(({ shown }) => shown[at])
      .map((layer) => `${share(shareOf(layer, at))}  ${shortened(label(layer.name))}`),
  ]);
  return card(
    head,
    plot({
      name: head.title,
      shapes,
      readings,
      across: periods.ticks(),
      up: ticks(scale([0, 1]), percent, 2),
    }),
    legend(layers.map(({ colour, name }) => [colour, named(name)])),
  );
}

export function rewardCard({ experiment, timeline, colours, results }) {
  const style = styleOf(experiment.reward);
  const note = "By the time of the decision. Where it is shaded, rewards are still arriving.";
  const head = { id: "reward", title: `${style.name} over time`, note };
  if (!timeline.start || !results.rewards) return card(head, empty("This starts with the first reward."));
  const periods = new Periods(timeline, results.rewards / STEADY);
  const lines = (
    results.arms.length <= MOST_LINES
      ? colours.among(timeline.arms).map((each) => ofArm(each, colours, periods))
      : [joined([timeline.others, ...timeline.arms], "All arms", "colour-all", periods)]
  )
    .concat(ofHoldout(timeline, periods))
    .filter(served)
    .map((each) => ({ ...each, means: each.earned.map((earned, at) => earned / each.shown[at]) }));

  const y = scale([
    0,
    ...lines.flatMap(({ means }) => means.filter(Number.isFinite)).map((mean) => mean * 1.05),
  ]);
  const shapes = lines.map(({ means, colour }) => {
    const points = means.flatMap((mean, at) =>
      Number.isFinite(mean) ? [[periods.middle(at), y(mean)]] : [],
    );
    return [line(points, colour), dots(points, colour)];
  });
  const open = Math.max(periods.place(Date.now() - 1000 * delayCovering(timeline.delays, 0.9)), 0);
  const shade = open < 1 && results.pending > 0 && box(open, 1, 1, "shade");
  const readings = periods.readings((at) =>
    lines
      .filter(({ shown }) => shown[at])
      .map(({ means, name }) => `${style.value(means[at])}  ${shortened(label(name))}`),
  );
  return card(
    head,
    plot({
      name: head.title,
      shapes: [shade, shapes],
      readings,
      across: periods.ticks(),
      up: ticks(y, style.tick),
    }),
    legend(lines.map(({ colour, name }) => [colour, named(name)])),
  );
}
