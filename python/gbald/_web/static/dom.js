// Building the page. Strings become text nodes, so users' text is never read as markup.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

/** Leaves out the children that a condition has turned into false, null or "". */
const present = (children) => children.filter((child) => child || child === 0);

export function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...present(children));
  return node;
}

/** Replaces what an element holds. */
export function fill(node, ...children) {
  node.replaceChildren(...present(children));
}

/** Shows a message in an element, or hides the element when there is none. */
export function tell(node, message) {
  node.hidden = !message;
  // Screen readers repeat an alert whenever its text is set.
  if (node.textContent !== (message ?? "")) node.textContent = message ?? "";
}

/** Gives a drop-down list these [value, caption] pairs, and keeps the choice if it is still there. */
export function setChoices(select, choices) {
  const description = JSON.stringify(choices);
  if (select.dataset.choices === description) return; // Rebuilding would close an open list.
  select.dataset.choices = description;
  const chosen = select.value;
  fill(select, ...choices.map(([value, caption]) => make("option", { value }, caption)));
  if (choices.some(([value]) => value === chosen)) select.value = chosen;
}

/** Moves the focus to the element that is `step` places away among `stops`, if there is one. */
export function moveFocus(stops, step) {
  stops[stops.indexOf(document.activeElement) + step]?.focus();
}

/** Windows reports AltGr, which types letters such as ń, as Ctrl and Alt. */
export const hasAlt = (event) => event.altKey && !event.ctrlKey;

export const keyCap = (name) => make("kbd", {}, name);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** A class, a list of tags, a number, or null for a skip, in words. */
export function spell(label) {
  if (label === null) return "skipped";
  return Array.isArray(label) ? label.join(", ") || "no tags" : String(label);
}

/** A class name that may wrap after its underscores and slashes. */
export function breakable(name) {
  const parts = name.split(/(?<=[_/])/).flatMap((part) => [part, make("wbr")]);
  return make("span", { className: "name", dir: "auto" }, ...parts);
}
