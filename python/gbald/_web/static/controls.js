// One control for each kind of answer. A control has:
//
// - `nodes`, to show, and `box`, which takes typing, if it has one;
// - `press(event)`, which says whether it used the key;
// - `startsAnswer(letter)`, which says whether a typed answer can begin with that character.
//
// It calls `answer(label, added)`, where `added` lists the classes that were made on purpose.

import { count, keyCap, make, percent } from "./dom.js";
import { descriptionOf, page } from "./page.js";
import { picker } from "./picker.js";

function oneClass({ suggestions, label, answers, disputed }, answer) {
  const said = [label, ...answers.map((given) => given.label)];
  return picker({
    said: said.filter((name) => page.campaign.classes.includes(name)),
    suggestions,
    // A dispute needs a choice. Otherwise Enter keeps the row's label, or takes the suggestion.
    preferred: disputed ? null : (label ?? suggestions[0]?.label),
    choose: (name, isNew) => answer(name, isNew ? [name] : []),
  });
}

function tags({ suggestions, label }, answer) {
  const ticked = new Set(label);
  const save = make("button", { className: "main", onclick: done });

  function done() {
    const added = [...ticked].filter((name) => !page.campaign.classes.includes(name));
    answer([...ticked], added);
  }

  function showCount() {
    const what = ticked.size ? count(ticked.size, "tag") : "with no tags";
    save.replaceChildren(`Save ${what} `, keyCap("↵"));
  }

  function choose(name) {
    if (ticked.has(name)) ticked.delete(name);
    else ticked.add(name);
    showCount();
  }

  showCount();
  const control = picker({ said: [...ticked], suggestions, choose, ticked, done });
  return { ...control, nodes: [...control.nodes, save] };
}

function amount({ suggestions: [guess], label, disputed }, answer) {
  const canKeep = label !== null && !disputed;
  const box = make("input", {
    ariaLabel: "Value",
    inputMode: "decimal",
    autocomplete: "off",
    placeholder: canKeep ? `Type a number, or keep ${label}` : "Type a number",
    required: !canKeep,
    pattern: String.raw`\s*[+\-]?(\d+\.?\d*|\.\d+)([eE][+\-]?\d\d?)?\s*`,
    title: "A number with a decimal point and no separators, such as 1234.5",
  });
  const expected = guess && String(Number(guess.label.toPrecision(4)));

  function done() {
    if (box.reportValidity()) answer(box.value ? Number(box.value) : label, []);
  }

  function copyExpected() {
    box.value = expected;
  }

  function press({ key }) {
    if (key === "Enter") done();
    else if (key === "ArrowDown" && guess) copyExpected();
    else return false;
    return true;
  }

  const row = make(
    "div",
    { className: "row" },
    box,
    guess &&
      make("button", { onclick: copyExpected }, keyCap("↓"), ` The model expects ${expected}`),
    make("button", { className: "main", onclick: done }, "Save ", keyCap("↵")),
  );
  return { nodes: [row], box, press, startsAnswer: (letter) => "+-".includes(letter) };
}

function yesOrNo({ suggestions, label: current }, answer) {
  const [yes, no] = page.campaign.screening;
  const labelOfKey = { y: yes, 1: yes, n: no, 2: no };

  function button(label, letter) {
    const chance = suggestions.find((guess) => guess.label === label)?.chance;
    const description = descriptionOf(label);
    return make(
      "button",
      {
        className: "verdict",
        ariaPressed: String(label === current),
        onclick: () => answer(label, []),
      },
      keyCap(letter),
      ` ${label} `,
      chance !== undefined && make("span", { className: "chance" }, percent(chance)),
      description && make("span", { className: "description quiet", dir: "auto" }, description),
    );
  }

  function press({ key }) {
    const label = labelOfKey[key.toLowerCase()];
    if (label === undefined) return false;
    answer(label, []);
    return true;
  }

  const row = make("div", { className: "row" }, button(yes, "Y"), button(no, "N"));
  return { nodes: [row], press, startsAnswer: () => false };
}

const CONTROLS = { class: oneClass, tags, number: amount, "yes or no": yesOrNo };

export function makeControl(item, answer) {
  return CONTROLS[page.campaign.control](item, answer);
}
