// The screens that end the work: a search has found enough, or no row is left.

import { count, make, number } from "./dom.js";
import { page } from "./page.js";
import { queue } from "./queue.js";

let wantsToGoOn = false;

/** Whether a search has reached its recall, and the labeller has not chosen to read on. */
export function isStopDue() {
  const { may_stop: mayStop, curve } = page.campaign;
  if (!mayStop) wantsToGoOn = false;
  return mayStop && curve !== null && !wantsToGoOn && !queue.kind.review && !queue.endMessage;
}

function screen(title, sentence, ...buttons) {
  const download = make("a", { className: "button main", href: "labels.csv" }, "Download the labels");
  download.download = "";
  return make(
    "div",
    { className: "ending" },
    make("h2", {}, title),
    make("p", {}, sentence),
    make("div", { className: "row" }, download, ...buttons),
  );
}

/** A button that goes to a view. main.js handles its click. */
function link(view, caption, state) {
  const button = make("button", {}, caption);
  Object.assign(button.dataset, state ? { view, state } : { view });
  return button;
}

/** `redraw()` is called if the labeller chooses to go on. */
export function stopScreen(redraw) {
  function goOn() {
    wantsToGoOn = true;
    redraw();
  }
  const button = make("button", { onclick: goOn }, "Keep reading");
  return screen("You can stop", page.campaign.hint, button);
}

/** The title and the sentence for a labeller who can be given no more new rows. */
function whatIsLeft() {
  const { rows, labeled, pending, skipped, disputed, may_stop: mayStop, hint } = page.campaign;
  if (labeled === rows && !disputed) return ["Finished", `All ${count(rows, "row")} are labelled.`];
  if (mayStop && labeled + pending + skipped < rows) return ["You can stop", hint];
  const counts = [
    `Labelled: ${number(labeled)} of ${count(rows, "row")}.`,
    pending > 0 && `Handed out and not yet answered: ${number(pending)}.`,
    skipped > 0 && `Skipped: ${number(skipped)}.`,
    disputed > 0 && `Disputed: ${number(disputed)}.`,
  ];
  return ["No more rows for you", counts.filter(Boolean).join(" ")];
}

export function finishScreen() {
  const { skipped, disputed } = page.campaign;
  const forOthers = disputed ? " The disputes that remain are for someone else to settle." : "";
  const [title, sentence] = queue.kind.review
    ? ["Nothing to review", queue.endMessage + forOthers]
    : whatIsLeft();
  return screen(
    title,
    sentence,
    disputed > 0 && link("labels", `See ${count(disputed, "dispute")}`, "disputed"),
    skipped > 0 && link("labels", `See ${count(skipped, "skipped row")}`, "skipped"),
  );
}
