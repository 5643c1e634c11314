// What is shown in place of a page that cannot be had.

import { adminKey } from "../api.js";
import { html } from "../dom.js";

const { a, button, code, form, h1, input, p, section } = html;

const REFUSALS = {
  401: "That key is not valid.",
  403: "That key may choose and reward only. The dashboard needs the admin key.",
};

export function signIn(status, onKey) {
  function onsubmit(event) {
    event.preventDefault();
    adminKey.set(event.target.key.value.trim());
    onKey();
  }
  const key = { name: "key", type: "password", required: true, pattern: "[ -~]+", "aria-label": "Admin key" };
  return form(
    { class: "card lone", onsubmit },
    h1("Sign in"),
    p("Enter a key from the service's ", code("ARMWISE_ADMIN_KEY"), ". It is kept until you close this tab."),
    input(key),
    p({ class: "error", role: "alert" }, adminKey.get() && REFUSALS[status]),
    button({ class: "primary" }, "Sign in"),
  );
}

export const missing = (name) =>
  section(
    { class: "card lone" },
    h1("No such experiment"),
    p("There is none named ", code(name), ". It may have been deleted."),
    a({ href: "#/" }, "See all experiments"),
  );
