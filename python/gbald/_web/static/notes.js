// The notes on the row that is being labelled. Each person has one note a row, and can rewrite it.

import { $, fill, make } from "./dom.js";
import { page } from "./page.js";
import { saveNote } from "./saving.js";

const box = $("#note");
let item = null;

const ownText = () => item.notes.find(({ own }) => own)?.text ?? "";

/** Shows the notes of another row, or of none. A note that is still being written is saved first. */
export function showNotes(newItem) {
  finishEditing();
  item = newItem;
  if (item) item.notes ??= [];
  drawNotes();
}

function drawNotes() {
  const notes = (item?.notes ?? []).filter(({ own }) => box.hidden || !own);
  const lines = notes.map(({ by, text }) =>
    make("li", { dir: "auto" }, make("span", { className: "quiet" }, `Note by ${by}: `), text),
  );
  fill($("#notes"), ...lines);
}

export function editNote() {
  if (!item) return;
  if (box.hidden) box.value = ownText();
  box.hidden = false;
  drawNotes();
  box.focus();
}

function finishEditing() {
  if (box.hidden) return;
  box.hidden = true;
  const text = box.value.trim();
  if (text !== ownText()) {
    item.notes = item.notes.filter(({ own }) => !own);
    if (text) item.notes.push({ by: page.name, text, own: true });
    saveNote(item, text);
  }
  drawNotes();
}

box.onkeydown = (event) => {
  event.stopPropagation(); // What is typed here is no shortcut.
  const isDone = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
  if (!isDone || event.isComposing) return;
  event.preventDefault();
  finishEditing();
  box.dispatchEvent(new Event("finished"));
};
addEventListener("pagehide", finishEditing);
// A click elsewhere saves the note after it has had its effect, since closing the box moves things.
addEventListener("click", ({ target }) => {
  if (!target.closest("#note, #add-note")) finishEditing();
});
