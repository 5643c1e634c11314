// What changes an experiment: creating it, editing its arms, and pinning one.

import { call, pathOf } from "./api.js";
import { html } from "./dom.js";
import { UNITS, idOf, label } from "./format.js";
import { refresh } from "./live.js";
import { quoted } from "./parts.js";

const { button, div, form, h2, input, option, p, select, small, span, textarea } = html;

/** Opens a form. It stays open, with the reason, if `act` fails on what was filled in. */
function ask(title, verb, fields, act) {
  const alert = p({ class: "error", role: "alert" });
  const submit = button({ class: "primary" }, verb);
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await act(Object.fromEntries(new FormData(event.target)));
      dialog.close();
      refresh();
    } catch (error) {
      alert.textContent = error.message;
    }
    submit.disabled = false;
  }
  const cancel = button({ type: "button", onclick: () => dialog.close() }, "Cancel");
  const dialog = html.dialog(
    { "aria-label": verb },
    form({ onsubmit }, h2(title), fields, alert, div({ class: "actions" }, cancel, submit)),
  );
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

const field = (name, control, hint) => html.label(span(name), control, hint && small(hint));

const choice = (name, options, chosen) =>
  select(
    { name },
    Object.entries(options).map(([value, text]) => option({ value, selected: value === chosen }, text)),
  );

const linesOf = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

const PURPOSES = {
  earn: { text: "Earn: favour the best arm", settings: { goal: "earn" } },
  test: { text: "A/B test: one arm for each user", settings: { goal: "learn", sticky: true } },
};

export function createExperiment() {
  const purposes = Object.fromEntries(Object.entries(PURPOSES).map(([key, { text }]) => [key, text]));
  const units = Object.fromEntries(Object.keys(UNITS).map((unit) => [unit, `${unit}s`]));
  const name = {
    name: "name",
    required: true,
    pattern: "(?!\\.\\.?$)[A-Za-z0-9._\\-]{1,64}",
    autocomplete: "off",
  };
  const wait = { name: "window", type: "number", min: 0, step: "any", placeholder: "Default" };
  const fields = [
    field("Name", input(name), "Up to 64 letters, digits, dots, underscores or hyphens."),
    field(
      "Arms",
      textarea({ name: "arms", rows: 4 }),
      "One a line; the first is the control. Leave it empty if each request brings its own.",
    ),
    field("Purpose", choice("purpose", purposes)),
    field(
      "Reward",
      choice("kind", { binary: "Yes or no, such as a click", numeric: "An amount, such as revenue" }),
    ),
    field(
      "Window",
      div({ class: "pair" }, input(wait), choice("unit", units, "hour")),
      "How long a reward may take to arrive. By default one day, or seven for an A/B test.",
    ),
  ];
  ask("New experiment", "Create", fields, async ({ name, arms, purpose, kind, window, unit }) => {
    if (await exists(name)) throw new Error(`There is already an experiment named ${name}.`);
    const reward = { kind, window_seconds: window ? Math.round(window * UNITS[unit]) : null };
    await call("PUT", pathOf(name), { arms: linesOf(arms), reward, ...PURPOSES[purpose].settings });
    location.hash = `#/${name}`;
  });
}

const exists = (name) =>
  call("GET", pathOf(name)).catch((problem) => (problem.status === 404 ? null : Promise.reject(problem)));

export function editArms(opened) {
  const lineOf = (arm) => label(idOf(arm));
  const control = select({ name: "control" });
  const text = textarea(
    { name: "arms", rows: 8, oninput: followArms },
    opened.arms.map(lineOf).join("\n"),
  );
  const weights = div({ class: "pair" });
  const weighted = Object.entries(opened.policy.weights ?? {});
  const weightOf = new Map(weighted.map(([id, weight]) => [label(id), weight]));
  function weightField(line) {
    const oninput = (event) => weightOf.set(line, event.target.valueAsNumber);
    const value = weightOf.get(line) ?? "";
    const box = input({ type: "number", min: 0, step: "any", required: true, value, oninput });
    return field(`Weight of ${line}`, box);
  }
  function followArms() {
    const chosen = control.value || label(opened.control ?? "");
    const options = linesOf(text.value).map((line) =>
      option({ value: line, selected: line === chosen }, line),
    );
    control.replaceChildren(...options);
    if (weighted.length) weights.replaceChildren(...linesOf(text.value).map(weightField));
  }
  followArms();
  const fields = [
    field("Arms", text, "One a line. What is known about an arm is kept; a reworded one is a new arm."),
    weighted.length > 0 && weights,
    field("Control", control, "Lifts are stated against it."),
    field(
      "Goal",
      choice("goal", { earn: "Earn: the most reward", learn: "Learn: the soonest verdict" }, opened.goal),
    ),
  ];
  ask("Edit arms", "Save", fields, async (given) => {
    const settings = await call("GET", pathOf(opened.name));
    const armsOf = ({ arms, policy }) => JSON.stringify([arms, policy.weights]);
    if (armsOf(settings) !== armsOf(opened)) {
      throw new Error("Someone has changed the arms meanwhile. Cancel, and edit them again.");
    }
    // An arm whose line is left alone keeps its exact id, its prior and its features.
    const known = new Map(settings.arms.map((arm) => [lineOf(arm), arm]));
    const armOf = (line) => known.get(line) ?? line;
    const lines = linesOf(given.arms);
    if (weighted.length) {
      const entries = lines.map((line) => [idOf(armOf(line)), weightOf.get(line)]);
      settings.policy.weights = Object.fromEntries(entries);
    }
    await call("PUT", pathOf(opened.name), {
      ...settings,
      arms: lines.map(armOf),
      goal: given.goal,
      control: given.control ? idOf(armOf(given.control)) : settings.control,
    });
  });
}

export function pin(name, arm) {
  const effect = p(
    "Everyone gets this arm from now on, and nothing is recorded or learned until you unpin it.",
  );
  ask(["Pin ", quoted(arm), "?"], "Pin", effect, () => call("PUT", pathOf(name, "/pin"), { arm }));
}

export function unpin(name) {
  const effect = p("The policy chooses again, with all that it had learned before.");
  ask("Remove the pin?", "Unpin", effect, () => call("DELETE", pathOf(name, "/pin")));
}
