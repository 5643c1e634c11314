// The list of experiments. Only the rows on the screen have their results fetched.

import { call, pathOf } from "../api.js";
import { standing } from "../cards/verdict.js";
import { createExperiment } from "../dialogs.js";
import { html } from "../dom.js";
import { count, moment, plural } from "../format.js";
import { redraw } from "../live.js";
import { Browser, badge, card, figure, named, table } from "../parts.js";

const { a, button, code, div, h1, p, section, small, span, td, tr } = html;

const ROWS = 20;
const AT_ONCE = 2;
const FRESH_FOR = 5_000;

export function listPage() {
  let experiments = [];
  const summaries = new Summaries();
  const browser = new Browser("experiment", ROWS, redraw);
  const create = () => button({ class: "primary", onclick: createExperiment }, "New experiment");

  async function load() {
    const reply = await call("GET", "experiments");
    experiments = reply.experiments.sort((one, other) => new Date(other.created) - new Date(one.created));
  }

  function view() {
    if (!experiments.length) return welcome(create());
    const found = browser.browse(experiments, ({ name }) => name);
    summaries.want(found.shown.map(({ name }) => name));
    const rows = found.shown.map((experiment) => row(experiment, summaries.get(experiment.name)));
    return [
      div({ class: "title" }, h1("Experiments"), create()),
      card(
        { id: "experiments", title: plural(experiments.length, "experiment"), tools: found.search },
        table(["Name", "Standing", "Decisions", "Rewards", "Created"], rows, { class: "stacks" }),
        found.footer,
      ),
    ];
  }

  return { title: "Experiments", pause: FRESH_FOR / 2, load, view };
}

/** Results by name, fetched a few at a time so that the service is never crowded. */
class Summaries extends Map {
  #wanted = [];
  #due = new Map();
  #busy = 0;

  want(names) {
    this.#wanted = names;
    for (let name; this.#busy < AT_ONCE && (name = this.#stalest());) this.#fetch(name);
  }

  #stalest() {
    const due = (name) => this.#due.get(name) ?? 0;
    return this.#wanted.filter((name) => due(name) <= performance.now()).sort((x, y) => due(x) - due(y))[0];
  }

  async #fetch(name) {
    const started = performance.now();
    this.#due.set(name, Infinity);
    this.#busy++;
    // On a failure the row stays as it is: the list's own next load reports the trouble.
    await call("GET", pathOf(name, "/results")).then((results) => this.set(name, results), console.debug);
    this.#due.set(name, started + Math.max(FRESH_FOR, 100 * (performance.now() - started)));
    this.#busy--;
    redraw();
  }
}

function row(experiment, results) {
  const { name, arms, policy, created } = experiment;
  const armCount = results?.arms.length ?? arms.length;
  return tr(
    td(a({ href: `#/${name}`, class: "name" }, name), small(`${plural(armCount, "arm")} · ${policy.kind}`)),
    td({ class: "words" }, results ? standingOf(experiment, results) : "…"),
    figure("Decisions", results && count(results.decisions)),
    figure("Rewards", results && count(results.rewards)),
    figure("Created", span({ class: "note" }, moment(new Date(created)))),
  );
}

function standingOf(experiment, results) {
  const { state, tone, arm, warnings } = standing(experiment, results);
  return span(
    { class: "arm" },
    badge(state, tone),
    arm && named(arm),
    warnings.length > 0 && badge(plural(warnings.length, "warning"), "warn"),
  );
}

const welcome = (create) =>
  section(
    { class: "card lone" },
    h1("No experiments yet"),
    p("An experiment shows one of several arms, such as headlines or buttons, and learns which earns most."),
    create,
    p({ class: "note" }, "To watch one learn from simulated readers first, run ", code("armwise demo"), "."),
  );
