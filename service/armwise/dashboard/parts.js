// Pieces that several cards and pages are made of.

import { html } from "./dom.js";
import { count, label, shortened } from "./format.js";

const { bdi, button, div, h2, input, p, section, span, tbody, th, thead, tr } = html;

export const card = ({ id, title, note, tools }, ...body) =>
  section(
    { class: "card", id },
    div({ class: "card-head" }, div(h2(title), note && p({ class: "note" }, note)), tools),
    body,
  );

export const empty = (text) => p({ class: "empty" }, text);

export const badge = (text, tone = "") => span({ class: `badge ${tone}` }, text);

/** Users' text: isolated, so that a right-to-left id cannot reorder what stands around it. */
export function named(id) {
  // Addresses and paths differ at their ends, so it is their middle that gives way when there is no room.
  const [, start = label(id), end] = label(id).match(/^([!-~]{16,})([!-~]{10})$/) ?? [];
  return bdi({ class: "id", title: id }, span(start), end);
}

/** An id within a sentence. */
export const quoted = (id) => html.q(bdi({ title: id }, shortened(label(id))));

export const swatch = (colour) => span({ class: `swatch ${colour}` });

export const armName = (id, colours, ...more) =>
  span({ class: "arm" }, swatch(colours.of(id)), named(id), more);

export const table = (heads, rows, attributes = {}) =>
  div(
    { class: "scroll" },
    html.table(
      attributes,
      thead(tr(heads.map((head) => (head.tagName === "TH" ? head : th(head))))),
      tbody(rows),
    ),
  );

/** A cell with a figure and a smaller line below it. On a phone it carries its column's name. */
export const figure = (name, value, below) =>
  html.td({ "data-name": name }, value, below && html.small(below));

/** Shows a long list a few rows at a time, with a search box. It remembers both between drawings. */
export class Browser {
  #query = "";

  constructor(noun, rows, onChange) {
    Object.assign(this, { noun, rows, onChange, limit: rows });
  }

  /** The items to show, and the controls to go above and below them. */
  browse(items, nameOf) {
    const query = this.#query.trim().toLowerCase();
    const found = query ? items.filter((item) => nameOf(item).toLowerCase().includes(query)) : items;
    return {
      shown: found.slice(0, this.limit),
      search: (items.length > this.rows || query) && this.#searchBox(),
      footer: query && !found.length ? empty(`No ${this.noun} matches.`) : this.#more(found.length),
    };
  }

  #searchBox() {
    const name = `Find ${/^[aeiou]/.test(this.noun) ? "an" : "a"} ${this.noun}`;
    const oninput = (event) => {
      [this.#query, this.limit] = [event.target.value, this.rows];
      this.onChange();
    };
    return input({ type: "search", placeholder: name, "aria-label": name, value: this.#query, oninput });
  }

  #more(total) {
    const onclick = () => {
      this.limit += Math.max(this.rows, Math.min(this.limit, 100));
      this.onChange();
    };
    return (
      total > this.limit &&
      div({ class: "more" }, `${count(this.limit)} of ${count(total)}`, button({ onclick }, "Show more"))
    );
  }
}
