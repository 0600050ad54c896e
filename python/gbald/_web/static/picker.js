// A box that finds a class as its name is typed, over the list of classes.
//
// A class has the same number key on every row. A short list also keeps its order, and a long one
// starts with the likely classes.

import { breakable, fill, keyCap, make, percent } from "./dom.js";
import { classOfKey, descriptionOf, keyOfClass, page } from "./page.js";

const SHORT_LIST = 10;
const MOST_SHOWN = 60;

/** Removes accents, case and separators, which people do not type. */
const fold = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s_-]+/g, " ").trim();

/** The names that hold every typed word: the exact one, then those whose words begin so. */
function matching(names, typed) {
  const wanted = fold(typed);
  const words = wanted.split(" ");
  const rank = (name) => {
    const folded = fold(name);
    if (folded === wanted) return name === typed ? 0 : 1;
    if (words.every((word) => ` ${folded}`.includes(` ${word}`))) return 2;
    return words.every((word) => folded.includes(word)) ? 3 : null;
  };
  const ranked = names.map((name) => [rank(name), name]).filter(([place]) => place !== null);
  return ranked.sort(([a], [b]) => a - b).map(([, name]) => name);
}

function inListOrder(likely) {
  const { classes, keys } = page.campaign;
  const withKeys = keys.filter((name) => classes.includes(name));
  if (classes.length <= SHORT_LIST) return [...withKeys, ...classes];
  const sorted = classes.toSorted(new Intl.Collator("en", { numeric: true }).compare);
  return [...likely, ...withKeys, ...sorted];
}

/**
 * Returns a control, as controls.js describes it.
 *
 * - `choose(name, isNew)` is called with the class that is taken.
 * - `said` are the classes that people have given the row, and `suggestions` the model's.
 * - `preferred` is the class that Enter takes while nothing is typed, if any.
 * - With `ticked`, a set, several can be taken, and Enter with nothing marked calls `done`.
 */
export function picker({ said, suggestions, preferred, choose, ticked, done }) {
  const { classes, closed } = page.campaign;
  const noun = ticked ? "tag" : "class";
  const chances = new Map(suggestions.map(({ label, chance }) => [label, chance]));
  const ordered = inListOrder([...said, ...chances.keys()]);
  const list = make("ul", { id: "options", role: "listbox", ariaLabel: `Choose a ${noun}` });
  list.classList.toggle("short", classes.length <= SHORT_LIST);
  list.classList.toggle("columns", classes.length <= SHORT_LIST && !classes.some(descriptionOf));
  const box = make("input", {
    role: "combobox",
    ariaExpanded: "true",
    ariaLabel: ticked ? "Tag" : "Class",
    placeholder: classes.length ? `Type to find a ${noun}` : `Type the name of the first ${noun}`,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
    maxLength: 200,
    oninput: draw,
  });
  box.setAttribute("aria-controls", list.id);
  let options = [];
  let marked = -1;

  function take({ name, isNew }) {
    choose(name, isNew);
    box.value = "";
    draw();
  }

  function keyOf({ name, isNew }) {
    if (isNew) return "⇧↵";
    return box.value ? "" : keyOfClass(name);
  }

  function line(option, place) {
    const { name, isNew } = option;
    const description = descriptionOf(name);
    return make(
      "li",
      { id: `option-${place}`, role: "option", title: description, onclick: () => take(option) },
      keyCap(keyOf(option)),
      ticked && !isNew && make("span", { className: ticked.has(name) ? "tick on" : "tick" }),
      isNew && make("span", { className: "new" }, `New ${noun}:`),
      breakable(name),
      description && make("span", { className: "description quiet", dir: "auto" }, description),
      chances.has(name) && make("span", { className: "chance" }, percent(chances.get(name))),
    );
  }

  function draw() {
    const typed = box.value.trim();
    const names = [...new Set([...ordered, ...(ticked ?? [])])];
    const found = typed ? matching(names, typed) : names;
    options = found.slice(0, MOST_SHOWN).map((name) => ({ name, isNew: false }));
    const isKnown = found.length > 0 && fold(found[0]) === fold(typed);
    if (typed && !closed && !isKnown) options.push({ name: typed, isNew: true });
    fill(
      list,
      ...options.map(line),
      found.length > MOST_SHOWN && make("li", { className: "quiet" }, "Type to see more"),
      typed && !options.length && make("li", { className: "quiet" }, `No such ${noun}`),
    );
    // A new class is never marked, so that Enter after a typing error does nothing.
    if (typed) mark(found.length ? 0 : -1);
    else mark(options.findIndex(({ name }) => name === preferred));
  }

  function mark(place) {
    marked = place;
    [...list.children].forEach((node, at) => (node.ariaSelected = String(at === place)));
    box.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
  }

  function press({ key, shiftKey }) {
    const numbered = !box.value && classOfKey(key);
    if (numbered) {
      take({ name: numbered, isNew: false });
    } else if (key === "ArrowDown" || key === "ArrowUp") {
      const step = key === "ArrowUp" ? -1 : 1;
      mark(Math.max(-1, Math.min(marked + step, options.length - 1)));
      list.children[marked]?.scrollIntoView({ block: "nearest" });
    } else if (key === "Enter") {
      const option = shiftKey ? options.find(({ isNew }) => isNew) : options[marked];
      if (option) take(option);
      else if (!box.value) done?.();
    } else if (key === "Escape" && box.value) {
      box.value = "";
      draw();
    } else {
      return false;
    }
    return true;
  }

  draw();
  const startsAnswer = (letter) => classes.some((name) => name.startsWith(letter));
  return { nodes: [box, list], box, press, startsAnswer };
}
