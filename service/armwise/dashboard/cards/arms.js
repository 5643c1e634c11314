// The table of arms, with their rates and intervals.

import { intervalBar, scale } from "../charts/plot.js";
import { busiestFirst, likeliestFirst } from "../colours.js";
import { pin } from "../dialogs.js";
import { html } from "../dom.js";
import { chance, count, idOf, range, share, styleOf } from "../format.js";
import { redraw } from "../live.js";
import { armName, badge, card, figure, table } from "../parts.js";
import { timesShown } from "./totals.js";

const { button, td, th, tr } = html;

const ORDERS = {
  listed: (arms) => arms,
  best: likeliestFirst,
  mean: (arms) => arms.toSorted((a, b) => b.mean - a.mean),
  decisions: busiestFirst,
};

export function armsCard(scene) {
  const { experiment, results, armBrowser } = scene;
  if (!results.arms.length) return null;
  const style = styleOf(experiment.reward);
  // A few arms stay in their listed order, so that rows do not swap under the pointer.
  const order = scene.order ?? (results.arms.length > armBrowser.rows ? "decisions" : "listed");
  const { shown, search, footer } = armBrowser.browse(ORDERS[order](results.arms), ({ arm }) => arm);

  function sorter(name, key) {
    function onclick() {
      scene.order = key;
      redraw();
    }
    return th({ "aria-sort": order === key && "descending" }, button({ onclick }, name));
  }

  const x = scale(shown.filter((arm) => arm.decisions).flatMap((arm) => arm.interval));
  const shared = { style, x, total: timesShown(results), listed: new Set(experiment.arms.map(idOf)) };
  const heads = [
    "Arm",
    sorter("Shown", "decisions"),
    sorter(style.name, "mean"),
    th({ class: "words" }, "95% interval"),
    results.states ? "" : sorter("Chance best", "best"),
    "",
  ];
  const heldOut = results.holdout ? " The holdout counts as shown, but is left out of the estimates." : "";
  const note = results.states
    ? "Over all states, and only what each step earned by itself."
    : `The best estimate now, allowing for rewards on their way. Only the verdict is a test.${heldOut}`;
  const rows = shown.map((arm) => row(arm, scene, shared));
  return card(
    { id: "arms", title: "Arms", note, tools: search },
    table(heads, rows, { class: "stacks" }),
    footer,
  );
}

function row(result, { experiment, results, colours }, { style, x, total, listed }) {
  const { arm, decisions, mean, interval, probability_best: best } = result;
  const badges = [
    arm === results.control && badge("control"),
    arm === results.verdict.winner && badge("winner", "good"),
    arm === experiment.pin && badge("pinned", "accent"),
    listed.size > 0 && !listed.has(arm) && badge("not listed"),
  ];
  const pinning = { class: "quiet", "aria-label": `Pin ${arm}`, onclick: () => pin(experiment.name, arm) };
  const served = decisions > 0;
  return tr(
    td(armName(arm, colours, badges)),
    figure("Shown", count(decisions), served && share(decisions / total)),
    figure(style.name, served ? style.value(mean) : "–", served && range(interval, style.value)),
    td({ class: "bar" }, served && intervalBar(x, mean, interval, colours.of(arm))),
    results.states ? td() : figure("Chance best", results.decisions ? chance(best) : "–"),
    td({ class: "act" }, arm !== experiment.pin && button(pinning, "Pin")),
  );
}
