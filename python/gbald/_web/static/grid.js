// A grid of images that the model takes for one class, to confirm at once.
//
// All start ticked. Those that the labeller unticks get no answer, and go back to the pool.

import { $, $$, count, fill, hasAlt, keyCap, make, moveFocus, setChoices } from "./dom.js";
import { picture } from "./item.js";
import { page } from "./page.js";
import { queue } from "./queue.js";
import { given, saveAnswer, undoAnswer } from "./saving.js";
import { call } from "./server.js";
import { openZoom } from "./zoom.js";

const GRID_SIZE = 24;

/** The rows on screen. They stay until they are confirmed, or the queue is of another kind. */
let shown = { kind: null, items: [] };
/** The answers of the last confirmation, while they are still the tab's last. */
let lastKeys = new Set();

export const gridClass = () => $("#grid-class").value || null;

export function updateGridClasses() {
  setChoices($("#grid-class"), page.campaign.classes.map((name) => [name, name]));
}

const tiles = () => $$("#tiles button");
const isTicked = (tile) => tile.ariaPressed === "true";

function makeTile(item) {
  const tile = make("button", { ariaPressed: "true", title: item.id }, picture(item, "small"));
  tile.dataset.row = item.row;
  tile.onclick = () => {
    tile.ariaPressed = String(!isTicked(tile));
    drawButtons();
  };
  return tile;
}

export function drawGrid() {
  if (shown.kind !== queue.kind || !shown.items.length) show(queue.waiting().slice(0, GRID_SIZE));
  $("#grid-message").textContent = shown.items.length
    ? "Untick the images that do not belong. They stay unlabelled."
    : (queue.endMessage ?? "Choosing rows…");
  drawButtons();
}

function show(items) {
  shown = { kind: queue.kind, items };
  fill($("#tiles"), ...items.map(makeTile));
  if (!document.activeElement.matches("select")) tiles()[0]?.focus({ preventScroll: true });
}

function drawButtons() {
  const ticked = tiles().filter(isTicked).length;
  const caption = ticked ? `Label ${count(ticked, "image")} “${gridClass()}” ` : "Show others ";
  fill($("#confirm"), caption, keyCap("↵"));
  $("#confirm").hidden = !shown.items.length;
  $("#grid-undo").disabled = !lastKeys.has(given.at(-1)?.key);
}

function confirm() {
  if (!shown.items.length) return;
  const ticked = tiles().map(isTicked);
  const accepted = shown.items.filter((_, place) => ticked[place]);
  const declined = shown.items.filter((_, place) => !ticked[place]).map(({ row }) => row);
  const firstNew = given.length;
  for (const [place, item] of accepted.entries()) {
    item.caption = `Image ${place + 1} of ${accepted.length}`;
    saveAnswer(item, shown.kind.grid);
  }
  lastKeys = new Set(given.slice(firstNew).map(({ key }) => key));
  for (const row of declined) queue.remove(row);
  // If this request is lost, the rows come free when the tab leaves the grid.
  call("decline", { tab: page.tab, rows: declined }).catch(() => {});
  show([]);
  drawGrid();
}

function undo() {
  const items = [];
  while (lastKeys.has(given.at(-1)?.key)) items.unshift(undoAnswer());
  if (items.length) show(items);
  drawGrid();
}

/** Does what a key means here, and says whether it meant anything. */
export function pressInGrid(event) {
  const { key, target } = event;
  const place = tiles().indexOf(target);
  const columns = getComputedStyle($("#tiles")).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  if (event.ctrlKey || event.metaKey) {
    if (key.toLowerCase() !== "z") return false;
    if (!event.repeat) undo();
  } else if (key === "Enter" && target.matches("select")) {
    tiles()[0]?.focus();
  } else if (key === "Enter" && (place >= 0 || target === document.body)) {
    if (!event.repeat) confirm();
  } else if (step && !target.matches("select")) {
    moveFocus(tiles(), place < 0 ? 1 : step);
  } else if (key === "+" || (hasAlt(event) && event.code === "KeyZ")) {
    openZoom(shown.items[place]);
  } else {
    return false;
  }
  return true;
}

// The second click of a double click would confirm images that nobody has seen.
$("#confirm").onclick = (event) => {
  if (event.detail <= 1) confirm();
};
$("#grid-undo").onclick = undo;
