// The view in which one row is read and answered.
//
// It shows the first of these that there is: a row that was opened from a list, an earlier answer
// that the labeller has stepped back to, the advice to stop, the queue's next row, or the end.

import { makeControl } from "./controls.js";
import { $, fill, hasAlt, make, spell, tell } from "./dom.js";
import { finishScreen, isStopDue, stopScreen } from "./ending.js";
import { history, inFull } from "./item.js";
import { editNote, showNotes } from "./notes.js";
import { hasKeyboard, page } from "./page.js";
import { queue } from "./queue.js";
import { given, isSaving, saveAnswer, undoAnswer } from "./saving.js";
import { call } from "./server.js";
import { openZoom } from "./zoom.js";

const LINE_PIXELS = 60;

/** A row from a list, as { item, close }. `close()` is called when the labeller is done with it. */
let opened = null;
/** The row whose earlier answer is being looked at. */
let pastRow = null;
/** What is on screen, as { mode, item, control }. The mode is also `data-mode` of #desk. */
let shown = { mode: null };

/** The rows that this tab has answered, in the order of their first answers. */
const answeredRows = () => [...new Set(given.map(({ item }) => item.row))];
const lastAnswerTo = (row) => given.findLast(({ item }) => item.row === row);

function whatToShow() {
  if (!page.campaign) return { mode: "waiting" };
  if (opened) return { mode: "opened", item: opened.item };
  const past = lastAnswerTo(pastRow);
  if (past) return { mode: "past", item: past.item, past };
  const item = queue.current();
  // The advice to stop waits for the next row, so that it never takes one from under a reader.
  const isReading = shown.mode === "new" && shown.item === item;
  if (isStopDue() && !isReading) return { mode: "stop" };
  if (item) return { mode: "new", item };
  // The last screen gives counts, which must include the last answer.
  const isFinished = queue.endMessage && !isSaving() && !page.isOverviewBehind;
  return { mode: isFinished ? "finished" : "waiting" };
}

/** Brings the view up to date. A row that stays is left alone, with whatever has been typed. */
export function drawDesk() {
  const next = whatToShow();
  const isSame = ["mode", "item", "past"].every((part) => next[part] === shown[part]);
  if (!isSame) {
    shown = next;
    if (shown.item) drawRow();
    showNotes(shown.item);
    $("#item").scrollTop = 0;
  }
  if (!shown.item) drawScreen();
  $("#desk").dataset.mode = shown.mode;
  $("#item").dataset.row = shown.item?.row ?? "";
  tell($("#context"), contextLine());
  $("#back").disabled = opened !== null || rowBefore() === undefined;
  $("#undo").disabled = !given.length;
  $("#add-note").disabled = $("#skip").disabled = !shown.item;
  const skip = page.campaign?.seeks_best ? "Failed" : "Skip";
  $("#skip span").textContent = { opened: "Close", past: "Forward" }[shown.mode] ?? skip;
  if (!isSame) focusControl();
}

function drawRow() {
  const { item, past, mode } = shown;
  const asAnswered = past ? { ...item, label: past.label, disputed: false } : item;
  shown.control = makeControl(asAnswered, answer);
  delete $("#item").dataset.words;
  fill($("#item"), ...inFull(item));
  fill($("#control"), ...shown.control.nodes);
  if (mode === "opened" || (mode === "new" && item.review)) addHistory(item);
}

async function addHistory(item) {
  const wasShown = shown;
  // If the server is away, the page says so already, and the row can be answered without this.
  const reply = await call("history", { name: page.name, row: item.row }).catch(() => null);
  if (reply?.events.length && shown === wasShown) $("#item").append(history(reply.events));
}

function drawScreen() {
  let screen = make("p", { className: "quiet waiting" }, "Choosing rows…");
  if (shown.mode === "stop") screen = stopScreen(drawDesk);
  if (shown.mode === "finished") screen = finishScreen();
  // Drawing the same screen again would take the focus from its buttons.
  if ($("#item").dataset.words === screen.textContent) return;
  $("#item").dataset.words = screen.textContent;
  fill($("#item"), screen);
  fill($("#control"));
}

function contextLine() {
  const { mode, item, past } = shown;
  if (mode === "past") {
    const rows = answeredRows();
    const what = past.label === null ? "You skipped it" : `You answered “${spell(past.label)}”`;
    const place = `${rows.indexOf(pastRow) + 1} of ${rows.length}`;
    return `Looking back at answer ${place}. ${what}. That stays unless you give another answer.`;
  }
  if (item?.disputed) return "People disagree about this row. Your answer settles it.";
  if (item && item.label !== null) {
    return `This row is labelled “${spell(item.label)}”. Another answer replaces that.`;
  }
  return null;
}

export function focusControl() {
  const isBusyElsewhere = $("#desk").hidden || $("dialog[open]");
  if (!hasKeyboard || isBusyElsewhere) return;
  document.activeElement.blur();
  shown.control?.box?.focus({ preventScroll: true });
}

function answer(label, added) {
  const { item, past } = shown;
  const isUnchanged = past && sameLabel(past.label, label);
  if (!isUnchanged) saveAnswer(item, label, added);
  moveOn();
}

function sameLabel(a, b) {
  const normal = (label) => JSON.stringify(Array.isArray(label) ? label.toSorted() : label);
  return normal(a) === normal(b);
}

function moveOn() {
  if (opened) {
    const { close } = opened;
    opened = null;
    close();
  } else if (shown.mode === "past") {
    const rows = answeredRows();
    pastRow = rows[rows.indexOf(pastRow) + 1] ?? null;
  }
  drawDesk();
}

/** Only a new row is skipped. Any other is left as it is. */
function forward() {
  if (shown.mode === "new") saveAnswer(shown.item, null);
  moveOn();
}

function rowBefore() {
  const rows = answeredRows();
  return shown.mode === "past" ? rows[rows.indexOf(pastRow) - 1] : rows.at(-1);
}

function back() {
  if (opened) return moveOn();
  pastRow = rowBefore() ?? pastRow;
  drawDesk();
}

function undo() {
  if (given.length) showAgain(undoAnswer());
}

/** Shows a row whose answer was taken back or refused. */
export function showAgain(item) {
  opened = pastRow = null;
  if (lastAnswerTo(item.row)) pastRow = item.row;
  else if (item.correct) opened = { item, close() {} };
  else queue.putBack(item);
  shown = { mode: null };
  drawDesk();
}

/** Shows a row from a list until it is answered or closed, and then calls `close()`. */
export function openRow(item, close) {
  opened = { item, close };
  drawDesk();
}

export function returnToQueue() {
  opened = pastRow = null;
  drawDesk();
}

function scrollText(pixels) {
  $("#item").scrollBy(0, pixels);
}

/** The actions of the keys that neither the control nor its text box has a use for. */
function commands({ shiftKey }) {
  const screenful = 0.85 * $("#item").clientHeight;
  return {
    ArrowLeft: back,
    ArrowRight: forward,
    Escape: () => (opened ? moveOn() : returnToQueue()),
    ArrowDown: () => scrollText(LINE_PIXELS),
    ArrowUp: () => scrollText(-LINE_PIXELS),
    PageDown: () => scrollText(screenful),
    PageUp: () => scrollText(-screenful),
    " ": () => scrollText(shiftKey ? -screenful : screenful),
    "+": () => openZoom(shown.item),
  };
}

/** Whether this character belongs to an answer that is being typed, and is no shortcut. */
export function isTypedAnswer(key) {
  const { control } = shown;
  return Boolean(control?.box?.value || control?.startsAnswer(key));
}

/** Does what a key means here, and says whether it meant anything. */
export function pressOnDesk(event) {
  const { key, target } = event;
  const { control } = shown;
  let action;
  if (hasAlt(event)) {
    action = { KeyN: editNote, KeyZ: () => openZoom(shown.item) }[event.code];
  } else if (event.ctrlKey || event.metaKey) {
    if (key.toLowerCase() === "z" && !control?.box?.value) action = undo;
  } else if (target.matches("button, a, summary") && ["Enter", " "].includes(key)) {
    return false;
  } else if (event.repeat && !mayRepeat(key)) {
    return true;
  } else if (control?.press(event)) {
    return true;
  } else {
    if (key.startsWith("Page") || !isTypedAnswer(key)) action = commands(event)[key];
    if (!action && key.length === 1) control?.box?.focus();
  }
  action?.();
  return Boolean(action);
}

/** A key that is held down must not answer for rows that nobody has seen. */
function mayRepeat(key) {
  const onlyMoves = ["ArrowUp", "ArrowDown", "ArrowLeft", "PageUp", "PageDown", " "];
  return onlyMoves.includes(key) || Boolean(shown.control?.box?.value);
}

$("#back").onclick = back;
$("#undo").onclick = undo;
$("#skip").onclick = forward;
$("#add-note").onclick = editNote;
$("#note").addEventListener("finished", focusControl);
$("#item").onclick = ({ target }) => {
  if (target.matches("img")) openZoom(shown.item);
};
// The second click of a double click would land on the next row.
function ignoreSecondClick(event) {
  if (event.detail > 1) event.stopImmediatePropagation();
}
$("#control").addEventListener("click", ignoreSecondClick, { capture: true });
$("#skip").addEventListener("click", ignoreSecondClick, { capture: true });
