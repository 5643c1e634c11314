// Gives the few arms that matter most a colour each, which an arm keeps for as long as it is among them.

import { sum } from "./format.js";

const PALETTE = Array.from({ length: 8 }, (_, at) => `colour-${at}`);
const LEADERS = 4;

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

const thousandths = (arm) => Math.round(1000 * arm.probability_best);

/** Arms with next to no chance go by their mean. */
export const likeliestFirst = (arms) =>
  arms.toSorted((a, b) => thousandths(b) - thousandths(a) || b.mean - a.mean);

/** The likeliest to be best, and then the most served. */
function notable(results, timeline) {
  const leaders = likeliestFirst(results.arms).slice(0, LEADERS);
  const busiest = timeline.arms.toSorted((a, b) => sum(b.decisions) - sum(a.decisions));
  return [...new Set([...leaders, ...busiest].map(idIn))].slice(0, PALETTE.length);
}
