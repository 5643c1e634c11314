// Builds elements, and brings those on the page up to date. Text only ever becomes text nodes.

const HANDLERS = ["onclick", "oninput", "onsubmit"];

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  // A child that is left out keeps its place as empty text, so that `update` still pairs up its siblings.
  element.append(...children.flat(Infinity).map((child) => child || ""));
  return element;
}

function builders(namespace) {
  const builder =
    (tag) =>
    (...children) => {
      const attributes = children[0]?.constructor === Object ? children.shift() : {};
      return build(document.createElementNS(namespace, tag), attributes, children);
    };
  return new Proxy({}, { get: (_, tag) => builder(tag) });
}

/** `html.p({ class: "note" }, "Some ", html.b("text"))`. The attributes are optional. */
export const html = builders("http://www.w3.org/1999/xhtml");
export const svg = builders("http://www.w3.org/2000/svg");

/** Makes a node the same as a fresh one in place, which keeps focus, selection, typing and scrolling. */
export function update(node, fresh) {
  if (node.nodeName !== fresh.nodeName) return node.replaceWith(fresh);
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  for (const name of HANDLERS) node[name] = fresh[name];
  const [had, wanted] = [[...node.childNodes], [...fresh.childNodes]];
  wanted.forEach((child, at) => (at < had.length ? update(had[at], child) : node.append(child)));
  for (const child of had.slice(wanted.length)) child.remove();
}
