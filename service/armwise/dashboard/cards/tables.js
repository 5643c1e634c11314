// The tables of a journey's states, and of further outcomes.

import { busiestFirst } from "../colours.js";
import { html } from "../dom.js";
import { amount, count, lift, liftRange, styleOf } from "../format.js";
import { armName, card, empty, figure, named, table } from "../parts.js";
import { toneOf } from "./lifts.js";

const { span, td, th, tr } = html;

const MOST_ARMS = 10;

export function statesCard({ results, colours, stateBrowser }) {
  if (!results.states?.length) return null;

  const { shown, search, footer } = stateBrowser.browse(busiestFirst(results.states), ({ state }) => state);
  const rows = shown.map(({ state, best_arm: best, decisions, value }) =>
    tr(
      td(named(state)),
      td({ class: "words" }, best === null ? "–" : armName(best, colours)),
      figure("Decisions", count(decisions)),
      figure("Value", amount(value)),
    ),
  );
  const note = "A state's value is the discounted reward to expect from there on, with the best arms.";
  const heads = ["State", th({ class: "words" }, "Best arm"), "Decisions", "Value"];
  return card(
    { id: "states", title: "States", note, tools: search },
    table(heads, rows, { class: "stacks" }),
    footer,
  );
}

/** More of a further outcome may be good or bad, so a sure lift is bold rather than green or red. */
const liftOf = (bounds) =>
  bounds && span({ class: toneOf(bounds) !== "unsure" && "sure" }, lift(bounds.estimate));

const liftBelow = (bounds) => bounds && [liftOf(bounds), ` (${liftRange(bounds.interval)})`];

export function metricsCard({ experiment, results, colours }) {
  const metrics = Object.entries(experiment.metrics);
  if (!metrics.length) return null;
  const arms = results.arms.filter((arm) => Object.keys(arm.metrics).length);
  const busiest = arms.length > MOST_ARMS ? busiestFirst(arms) : arms;
  const head = {
    id: "metrics",
    title: "Further outcomes",
    note: [
      arms.length > MOST_ARMS && `The ${MOST_ARMS} most shown arms. `,
      "Reported, but not optimised. Lifts are over the control.",
    ],
  };
  if (!arms.length) return card(head, empty("None has been reported yet. Send /reward with a metric."));

  function cell(arm, [name, metric]) {
    const { mean = null, lift: bounds } = arm.metrics[name] ?? {};
    return figure(name, mean === null ? "–" : styleOf(metric).value(mean), liftBelow(bounds));
  }
  const rows = busiest.slice(0, MOST_ARMS).map((arm) =>
    tr(
      td(armName(arm.arm, colours)),
      metrics.map((metric) => cell(arm, metric)),
    ),
  );
  const gains = results.holdout?.metric_lifts;
  const gain = (name) =>
    figure(name, liftOf(gains[name]) ?? "–", gains[name] && liftRange(gains[name].interval));
  const holdout =
    gains &&
    tr(
      td("Gain over the holdout"),
      metrics.map(([name]) => gain(name)),
    );
  return card(head, table(["Arm", ...metrics.map(([name]) => name)], [rows, holdout]));
}
