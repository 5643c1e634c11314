// Gives the few arms that matter most a colour each, which an arm keeps for as long as it is among them.

import { sum } from "./format.js";

const PALETTE = Array.from({ length: 8 }, (_, at) => `colour-${at}`);
const REAL_CHANCE = 0.15;

export class Colours {
  #byArm = new Map();

  /** The class that colours this arm. */
  of(id) {
    return this.#byArm.get(id) ?? "colour-rest";
  }

  /** Those of these results or series whose arm has a colour, in the order of the colours. */
  among(arms) {
    const coloured = arms.filter(({ arm }) => this.#byArm.has(arm));
    return coloured.sort((a, b) => this.of(a.arm).localeCompare(this.of(b.arm)));
  }

  assign(results, timeline) {
    const ids = results.arms.length > PALETTE.length ? notable(results, timeline) : results.arms.map(idIn);
    const kept = new Map([...this.#byArm].filter(([id]) => ids.includes(id)));
    const free = PALETTE.filter((colour) => ![...kept.values()].includes(colour));
    this.#byArm = new Map(ids.map((id) => [id, kept.get(id) ?? free.shift()]));
  }
}

const idIn = (arm) => arm.arm;

export const likeliestFirst = (arms) => arms.toSorted((a, b) => b.probability_best - a.probability_best);

export const busiestFirst = (arms) => arms.toSorted((a, b) => b.decisions - a.decisions);

/** Those with a real chance of being best, and then the most served. */
function notable(results, timeline) {
  const leaders = results.arms.filter((arm) => arm.probability_best > REAL_CHANCE);
  const followed = timeline.arms.map(({ arm, decisions }) => ({ arm, decisions: sum(decisions) }));
  return [...new Set([...leaders, ...busiestFirst(followed)].map(idIn))].slice(0, PALETTE.length);
}
