// Keeps one page on the screen and up to date. A page has a `title`, an async `load()` and a `view()`.

import { adminKey } from "./api.js";
import { html, update } from "./dom.js";
import { missing, signIn } from "./pages/obstacles.js";

const SHORTEST_PAUSE = 1_000;
const LONGEST_PAUSE = 20_000;
/** Resting this many times as long as a load took keeps a watcher from weighing on the service. */
const REST = 10;

const main = document.querySelector("main");
const connection = document.querySelector("#connection");
let page, view, timer;
let rounds = 0;

export function show(next) {
  [page, view] = [next, null];
  document.title = `${page.title} · armwise`;
  main.replaceChildren();
  refresh();
}

/** Draws again from what has been loaded. */
export function redraw() {
  if (view) update(main, html.main(view()));
}

/** Loads now, and from then on at intervals while the tab can be seen. */
export async function refresh() {
  clearTimeout(timer);
  const [round, started] = [++rounds, performance.now()];
  const problem = await page.load().then(
    () => null,
    (error) => error,
  );
  if (round !== rounds) return;
  const locked = [401, 403].includes(problem?.status);
  if (locked) view = () => signIn(problem.status, refresh);
  else if ([404, 422].includes(problem?.status)) view = () => missing(page.title);
  else if (!problem) view = page.view;
  else view ??= () => html.p({ class: "empty" }, problem.message);

  const away = problem && view === page.view;
  update(
    connection,
    problem ? status(away && "away", away && "Out of date", problem.message) : status("live", "Live"),
  );
  document.querySelector("#sign-out").hidden = locked || !adminKey.get();
  redraw();
  if (locked) return main.querySelector("input").select();
  const pause = Math.min(Math.max(SHORTEST_PAUSE, REST * (performance.now() - started)), LONGEST_PAUSE);
  timer = setTimeout(() => document.hidden || refresh(), Math.max(pause, page.pause ?? 0));
}

const status = (look, text, title) =>
  html.span({ id: "connection", role: "status", class: look, title }, text);
