// One experiment: its verdict first, and then the evidence.

import { call, pathOf } from "../api.js";
import { armsCard } from "../cards/arms.js";
import { curvesCard } from "../cards/curves.js";
import { delaysCard } from "../cards/delays.js";
import { guideCard } from "../cards/guide.js";
import { liftsCard } from "../cards/lifts.js";
import { rewardCard, trafficCard } from "../cards/over-time.js";
import { metricsCard, statesCard } from "../cards/tables.js";
import { totals } from "../cards/totals.js";
import { verdictCard, warningCards } from "../cards/verdict.js";
import { Colours } from "../colours.js";
import { editArms } from "../dialogs.js";
import { html } from "../dom.js";
import { duration, moment, percent } from "../format.js";
import { redraw } from "../live.js";
import { Browser } from "../parts.js";

const { a, button, div, h1, p } = html;

export function experimentPage(name) {
  /** Every card is a function of this. */
  const scene = {
    colours: new Colours(),
    armBrowser: new Browser("arm", 10, redraw),
    stateBrowser: new Browser("state", 10, redraw),
  };

  async function load() {
    const parts = ["", "/results", "/timeline"].map((part) => call("GET", pathOf(name, part)));
    [scene.experiment, scene.results, scene.timeline] = await Promise.all(parts);
    scene.colours.assign(scene.results, scene.timeline);
  }

  function view() {
    const started = scene.results.decisions > 0;
    const row = (...cards) =>
      started &&
      div(
        { class: "row" },
        cards.map((card) => card(scene)),
      );
    return [
      heading(scene.experiment),
      verdictCard(scene),
      div({ class: "warnings" }, warningCards(scene)),
      started ? totals(scene) : guideCard(scene),
      statesCard(scene),
      row(trafficCard, curvesCard),
      armsCard(scene),
      row(liftsCard),
      row(rewardCard, delaysCard),
      row(metricsCard),
    ];
  }

  return { title: name, load, view };
}

function heading(experiment) {
  const { name, policy, goal, sticky, reward, traffic, holdout, created } = experiment;
  const facts = [
    policy.kind,
    goal === "learn" ? "seeks a verdict" : "seeks reward",
    sticky && "users keep their arm",
    `window of ${duration(reward.window_seconds)}`,
    traffic < 1 && `${percent(traffic)} of traffic`,
    holdout > 0 && `${percent(holdout)} held out`,
    `created ${moment(new Date(created))}`,
  ];
  return div(
    { class: "title" },
    div(
      h1(a({ href: "#/" }, "Experiments"), " / ", name),
      p({ class: "note" }, facts.filter(Boolean).join(" · ")),
    ),
    button({ onclick: () => editArms(experiment) }, "Edit arms"),
  );
}
