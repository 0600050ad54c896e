// Saving answers and notes, and saying what became of them.
//
// "Saved" appears only once the outbox is empty. The line below it says what the last answer did,
// as the server reports it.

import { $, count, spell, tell } from "./dom.js";
import { page } from "./page.js";
import { queue } from "./queue.js";
import { Outbox, newKey } from "./server.js";

/** The answers that this tab has given, oldest first, as { key, item, label }. */
export const given = [];

let connectionError = null;
let hasSaved = false;
let listeners;

const outbox = new Outbox({ sent, refused, failed: showConnection });

/** Sends what an earlier visit left unsent. `onSaved()` and `onRefused(item)` report the rest. */
export function startSaving({ onSaved, onRefused }) {
  listeners = { onSaved, onRefused };
  addEventListener("beforeunload", (event) => {
    if (outbox.waiting.length) event.preventDefault();
  });
  for (const { route, item } of outbox.waiting) {
    if (route === "answer") queue.markAnswered(item);
  }
  outbox.send();
}

export const isSaving = () => outbox.waiting.length > 0;

/** The classes that answers in the outbox will create. */
export const unsavedClasses = () => outbox.waiting.flatMap(({ body }) => body.added ?? []);

/** The id and the revision let the server find the row even if the pool has changed since. */
const rowOf = ({ row, id, revision }) => ({ row, id, revision });

/** Saves a label, or null for a skip. `added` lists the classes that were made on purpose. */
export function saveAnswer(item, label, added = []) {
  const key = newKey();
  given.push({ key, item, label });
  queue.remove(item.row);
  page.campaign.classes = [...new Set([...page.campaign.classes, ...added])];
  const { review, correct } = item;
  const answer = { ...rowOf(item), review, correct, key, label, added };
  post("answer", { tab: page.tab, name: page.name, ...answer }, item);
}

/** Takes back this tab's last answer, and returns its row. */
export function undoAnswer() {
  const { key, item } = given.pop();
  post("undo", { tab: page.tab, review: item.review, key }, item);
  return item;
}

export function saveNote(item, text) {
  post("note", { name: page.name, key: newKey(), ...rowOf(item), text }, item);
}

function post(route, body, item) {
  tell($("#refusal"), null);
  outbox.post(route, body, item);
  showProgress();
}

function sent(reply, { route, body, item }) {
  hasSaved = page.isOverviewBehind = true;
  let sentence = "your answer was taken back.";
  if (route === "answer") sentence = describe(reply.effect, body.label);
  if (route === "note") sentence = body.text ? "note saved." : "note removed.";
  const subject = item.caption ?? `Row ${item.id}`;
  $("#last").textContent = `${subject}: ${sentence}`;
  if (reply.effect?.kind === "overruled") tell($("#refusal"), $("#last").textContent);
  if (reply.items && body.tab === page.tab) queue.receive(reply);
  showConnection(null);
  listeners.onSaved();
}

function refused(error, { route, body, item }) {
  hasSaved = false;
  const place = given.findIndex(({ key }) => key === body.key);
  if (place >= 0) given.splice(place, 1);
  $("#last").textContent = "";
  showConnection(null);
  if (route === "answer") listeners.onRefused(item);
  tell($("#refusal"), `Not saved: ${error.message}`);
}

/** What an answer did. `label` and `before` are the row's label after and before it. */
function describe({ kind, label, before }, answer) {
  switch (kind) {
    case "changed":
      return `changed from “${spell(before)}” to “${spell(label)}”.`;
    case "confirmed":
      return `confirmed as “${spell(label)}”.`;
    case "disputed":
      return `your “${spell(answer)}” is recorded, and differs from another person's answer.`;
    case "overruled":
      return (
        `your “${spell(answer)}” is recorded, but the label stays “${spell(label)}”, which was ` +
        "decided before. To change that, open the row under Labels."
      );
    case "skipped":
      return page.campaign.seeks_best ? "recorded as failed." : "skipped.";
    case "passed":
      return "left as it was.";
    default:
      return `labelled “${spell(label)}”.`;
  }
}

/** Shows that a request has failed, or with null that one has succeeded. */
export function showConnection(error) {
  connectionError = error;
  showProgress();
}

function showProgress() {
  const unsaved = outbox.waiting.length;
  if (!unsaved) $("#saving").textContent = hasSaved ? "Saved" : "";
  else $("#saving").textContent = connectionError ? `${unsaved} not saved yet` : "Saving…";

  const kept = unsaved ? ` This browser keeps ${count(unsaved, "answer")} until then.` : "";
  tell($("#trouble"), connectionError ? connectionError.message + kept : page.campaign?.problem);
}
