// Each arm's lift over the control, around a line at zero.

import { intervalBar, scale } from "../charts/plot.js";
import { html } from "../dom.js";
import { amount, duration, lift, liftRange, percent, range } from "../format.js";
import { armName, card, empty, figure, quoted, table } from "../parts.js";

const { span, td, tr } = html;

const MOST_ROWS = 10;

/** Green or red only once the whole interval is on one side of zero. */
export const toneOf = ({ interval: [low, high] }) => (low > 0 ? "up" : high < 0 ? "down" : "unsure");

export function liftsCard({ experiment, results, colours }) {
  if (results.warnings.some(({ code }) => code === "no_verdict")) return null;
  const rivals = results.arms.filter(({ arm }) => arm !== results.control);
  // A lift is undefined while the control has earned nothing, but a difference is not.
  const key = rivals.some((arm) => arm.lift) ? "lift" : "difference";
  const write = key === "lift" ? lift : experiment.reward.kind === "binary" ? percent : amount;
  const known = rivals.filter((arm) => arm[key]);
  const shown =
    known.length > MOST_ROWS ? known.toSorted((a, b) => b.mean - a.mean).slice(0, MOST_ROWS) : known;
  const head = {
    id: "lifts",
    title: [key === "lift" || !known.length ? "Lift over " : "Difference from ", quoted(results.control)],
    note: [
      known.length > MOST_ROWS && `The best ${MOST_ROWS} of ${known.length}. `,
      "From closed windows. The intervals hold however often you look.",
    ],
  };
  if (!known.length) {
    const wait = duration(experiment.reward.window_seconds);
    return card(head, empty(`Lifts appear once windows have closed, ${wait} after their decisions.`));
  }
  const x = scaleAroundZero(shown.map((arm) => arm[key]));
  const rows = shown.map(({ arm, [key]: bounds }) =>
    tr(
      td(armName(arm, colours)),
      td({ class: "bar" }, intervalBar(x, bounds.estimate, bounds.interval, colours.of(arm), 0)),
      figure(
        "Lift",
        span({ class: toneOf(bounds) }, write(bounds.estimate)),
        key === "lift" ? liftRange(bounds.interval) : range(bounds.interval, write),
      ),
    ),
  );
  return card(head, table([], rows, { class: "stacks" }));
}

/** One wide interval runs off the edge, rather than squeeze all the others. */
function scaleAroundZero(all) {
  const estimates = all.map(({ estimate }) => estimate);
  const reach = 3 * Math.max(...estimates.map(Math.abs), 0.1);
  const ends = all.flatMap(({ interval: [low, high] }) => [low ?? -reach, high ?? reach]);
  return scale([0, ...estimates, ...ends.map((end) => Math.min(Math.max(end, -reach), reach))]);
}
