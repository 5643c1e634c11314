// The headline figures.

import { html } from "../dom.js";
import { amount, count, lift, liftRange, styleOf, sum } from "../format.js";
import { toneOf } from "./lifts.js";

const { dd, div, dl, dt, small, span } = html;

const tile = (name, value, below) => div({ class: "card" }, dt(name), dd(value, small(below)));

/** More than the decisions where each is a slate. */
export const timesShown = ({ arms, retired }) => sum([...arms, retired].map((each) => each.decisions));

export function totals({ experiment, results }) {
  const { decisions, pending, rewards, reward_sum: earned, holdout } = results;
  const style = styleOf(experiment.reward);
  const shown = timesShown(results);
  const unit = shown > decisions ? "arm shown" : experiment.sticky ? "user" : "decision";
  return dl(
    { id: "totals" },
    tile(
      experiment.sticky ? "Users" : "Decisions",
      count(decisions),
      `${count(pending)} with an open window`,
    ),
    tile(
      "Rewards",
      count(rewards),
      experiment.reward.kind === "numeric" ? `worth ${amount(earned)}` : "so far",
    ),
    tile(style.name, style.value(earned / shown), `per ${unit}`),
    holdout &&
      tile(
        "Gain over the holdout",
        holdout.lift ? span({ class: toneOf(holdout.lift) }, lift(holdout.lift.estimate)) : "–",
        liftRange(holdout.lift?.interval),
      ),
  );
}
