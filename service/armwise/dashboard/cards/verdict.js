// How an experiment stands, in plain words.

import { likeliestFirst } from "../colours.js";
import { pin, unpin } from "../dialogs.js";
import { html } from "../dom.js";
import { chance, shortened } from "../format.js";
import { badge, quoted } from "../parts.js";

const { b, button, div, h2, p, section } = html;

const CONTEXTUAL = ["contextual_thompson", "linucb"];
/** Below this chance of being best, naming a leader would only invite a guess. */
const CLEAR_LEAD = 0.9;

/** A `state` in a word or two, with its `tone`, the `arm` that it is about, a `headline` and `advice`. */
export function standing(experiment, results) {
  // That there can be no verdict is no fault on a front page, and the advice says it already.
  const warnings = results.warnings.filter(({ code }) => code !== "no_verdict");
  const judged = warnings.length === results.warnings.length;
  const { contenders, advice: inFull } = results.verdict;
  const advice = contenders.reduce((text, id) => text.replaceAll(id, () => shortened(id)), inFull);
  return { warnings, advice, ...describe(experiment, results, judged) };
}

function describe({ pin: pinned, policy }, { verdict, decisions, rewards, arms, states }, judged) {
  if (pinned !== null) {
    const advice = "Nothing is recorded or learned while it is pinned.";
    return {
      state: "Pinned",
      tone: "accent",
      arm: pinned,
      headline: ["Everyone gets ", quoted(pinned)],
      advice,
    };
  }
  if (verdict.state === "winner") {
    return {
      state: "Winner",
      tone: "good",
      arm: verdict.winner,
      headline: [quoted(verdict.winner), " wins"],
    };
  }
  if (verdict.state === "equivalent") {
    return { state: "Equivalent", tone: "good", headline: "There is no difference that matters" };
  }
  if (!decisions) {
    const advice = "This page fills in by itself once your backend asks what to show.";
    return { state: "Waiting", headline: "No decisions yet", advice };
  }
  const state = judged ? "Running" : "Learning";
  if (!rewards) return { state, headline: "No rewards yet" };
  if (states) return { state, headline: "Learning the best arm for each state" };
  if (CONTEXTUAL.includes(policy.kind)) return { state, headline: "Learning the best arm for each context" };
  const [{ arm, probability_best: best }] = likeliestFirst(arms);
  if (arms.length < 2 || best < CLEAR_LEAD)
    return { state, headline: judged ? "No winner yet" : "No single arm stands out" };
  if (judged) return { state, headline: ["No winner yet, but ", quoted(arm), " leads so far"] };
  return { state, headline: [quoted(arm), ` leads, with a ${chance(best)} chance of being best`] };
}

export function verdictCard({ experiment, results }) {
  const { state, tone = "", arm, headline, advice } = standing(experiment, results);
  const action =
    experiment.pin !== null
      ? button({ onclick: () => unpin(experiment.name) }, "Unpin")
      : arm && button({ class: "primary", onclick: () => pin(experiment.name, arm) }, "Pin the winner");
  return section(
    { id: "verdict", class: `card ${tone}` },
    div(h2(badge(state, tone), headline), p(advice)),
    action,
  );
}

export const warningCards = ({ experiment, results }) =>
  standing(experiment, results).warnings.map(({ detail }) => p({ class: "warning" }, b("Warning "), detail));
