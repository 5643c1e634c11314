// The dashboard's start: `#/` is the list of experiments, and `#/NAME` is one of them.

import { adminKey } from "./api.js";
import { refresh, show } from "./live.js";
import { experimentPage } from "./pages/experiment.js";
import { listPage } from "./pages/list.js";

function route() {
  document.querySelector("dialog")?.close();
  const name = location.hash.slice("#/".length);
  show(name ? experimentPage(name) : listPage());
}

addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
document.querySelector("#sign-out").onclick = () => {
  adminKey.forget();
  route();
};
route();
