// The page's building blocks. A string given to any of them becomes a text node, never markup.

/** @typedef {Node | string} Child */

/**
 * Makes an element. An attribute named on-something is a listener, and "style" holds properties.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, any>} [attributes] @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const property in value) element.style.setProperty(property, value[property]);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

/** Gives a parent new children, but keeps what has not changed, and with it the focus and the selection. @param {Element} parent @param {Child[]} children */
export function update(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  merge(parent, children.map((child) => (typeof child === "string" ? new Text(child) : child)));
  if (!(focused instanceof HTMLAnchorElement) || focused.isConnected) return;
  const links = [...parent.querySelectorAll("a")];
  (links.find((link) => link.href === focused.href) ?? links[0])?.focus({ preventScroll: true });
}

/** @param {Node} parent @param {Node[]} wanted */
function merge(parent, wanted) {
  const present = [...parent.childNodes];
  for (const [i, node] of wanted.entries()) {
    if (i >= present.length) parent.appendChild(node);
    else if (present[i].isEqualNode(node)) continue;
    else if (present[i].cloneNode().isEqualNode(node.cloneNode())) merge(present[i], [...node.childNodes]);
    else present[i].replaceWith(node);
  }
  for (const extra of present.slice(wanted.length)) extra.remove();
}

/** @param {Child | Child[]} heading A title, and the controls beside it. @param {Child[]} children */
export function card(heading, ...children) {
  const [title, ...controls] = [heading].flat();
  return h("section", { class: "card" }, h("div", { class: "row" }, h("h2", {}, title), ...controls), ...children);
}

/** @param {Child[]} children */
export const note = (...children) => h("p", { class: "note" }, ...children);

/** @param {string} text @param {string} [tone] */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/** @param {string} label @param {() => void} onclick @param {string} [kind] */
export const button = (label, onclick, kind) => h("button", { type: "button", class: kind, onclick }, label);

/** Makes a field for commands, keys or code. @param {Record<string, any>} attributes */
export const field = (attributes) => h("input", { class: "data grow", spellcheck: "false", autocomplete: "off", autocapitalize: "off", ...attributes });

/** @param {string} kind @param {() => void} submit @param {Child[]} children */
export function form(kind, submit, ...children) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { class: kind, onsubmit }, ...children);
}

/** Says why something cannot be shown. A lack of rights is no fault. @param {any} error */
export const problem = (error) => (error.code === "NOPERM" ? note("This token may not see this. ", error.message) : h("p", { class: "problem" }, error.message));

/** @param {Record<string, Child>} named */
export const facts = (named) => h("dl", { class: "facts" }, ...Object.entries(named).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));

/** @param {number} share From 0 to 1. @param {string} label */
export const meter = (share, label) => h("span", {}, label, h("span", { class: "meter", style: { "--share": `${Math.round(100 * share)}%` } }));

/**
 * @param {Record<string, "" | "number" | "tight" | "line">} columns Each title, and how its cells are laid out.
 * @param {Child[][]} rows @param {string} whenEmpty
 */
export function table(columns, rows, whenEmpty) {
  if (rows.length === 0) return note(whenEmpty);
  const kinds = Object.values(columns);
  const head = h("tr", {}, ...Object.keys(columns).map((title, i) => h("th", { class: kinds[i], scope: "col" }, title)));
  const body = rows.map((cells) => h("tr", {}, ...cells.map((cell, i) => h("td", { class: kinds[i] }, cell))));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, ...body));
}

/** Makes buttons of which one is pressed, the first to begin with. @param {string} label @param {string[]} options @param {(index: number) => void} onChoice */
export function choice(label, options, onChoice) {
  const press = (/** @type {number} */ chosen) => buttons.forEach((one, i) => (one.ariaPressed = String(i === chosen)));
  const buttons = options.map((option, i) => button(option, () => (press(i), onChoice(i))));
  press(0);
  return h("div", { class: "choice", role: "group", "aria-label": label }, ...buttons);
}
