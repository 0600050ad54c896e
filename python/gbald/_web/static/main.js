// The desk: which item is shown, and what happens to its answer.
//
// The server leases a few items to this tab, so the next one is on screen before the last answer
// has arrived. "Saved" appears only once the outbox is empty.

import { control } from "./controls.js";
import { $, count, make, spell, tell } from "./dom.js";
import { inFull, preload } from "./item.js";
import { showOverview } from "./panel.js";
import { startSearch } from "./search.js";
import { Outbox, call, newKey } from "./server.js";

const POLL_MS = 2000;
const HUNGRY_POLL_MS = 300;
const VIEWS = ["label", "review", "search"];
const hasKeyboard = matchMedia("(any-pointer: fine), (pointer: none)").matches;

const tab = newKey();
let name = localStorage.labeller ?? "";
let view = "label";
let campaign = null;
let hand = { items: [], message: "Opening the campaign…" };
let front = []; // Items that go before the hand: the one on screen, and those that came back.
let shown = null; // The item on screen, with its control.
let trouble = null;
const given = []; // This tab's answers, for undo.

const outbox = new Outbox({
  sent: (reply, { body }) => receive(body.tab === tab && body.review === seat().review && reply),
  refused(error, { body, item }) {
    const place = given.findIndex(({ key }) => key === body.key);
    if (place >= 0) given.splice(place, 1);
    bringBack(item);
    tell($("#refusal"), `Not saved: ${error.message}`);
  },
  failed: fail,
});

const seat = () => ({ tab, name, review: view === "review" });

function receive(reply) {
  hand = reply || hand;
  hand.items.forEach(preload);
  trouble = null;
  draw();
}

function fail(error) {
  trouble = error.message;
  draw();
}

function answer(label, added) {
  const { item } = shown;
  const key = newKey();
  given.push({ key, item, label });
  campaign.classes = [...new Set([...campaign.classes, ...added])];
  front.shift();
  hand.items = hand.items.filter(({ row }) => row !== item.row);
  outbox.post("answer", { ...seat(), review: item.review, key, row: item.row, label, added }, item);
  tell($("#refusal"), null);
  draw();
}

function undo() {
  if (!given.length) return;
  const { key, item } = given.pop();
  outbox.post("undo", { tab, review: item.review, key }, item);
  bringBack(item);
}

function bringBack(item) {
  front = [item, ...front.filter(({ row }) => row !== item.row)];
  shown = null;
  draw();
}

function nextItem() {
  const answered = new Set(outbox.waiting.map(({ body }) => body.row));
  if (!front.length) front = hand.items.filter(({ row }) => !answered.has(row)).slice(0, 1);
  return campaign && front[0];
}

function drawItem(item) {
  shown = item && { item, ...control(campaign, item, answer) };
  const waiting = make("p", { className: "quiet waiting" }, hand.message ?? "");
  $("#item").dataset.row = item?.row ?? "";
  $("#item").replaceChildren(...(item ? inFull(item) : [waiting]));
  $("#item").scrollTop = 0;
  $("#control").replaceChildren(...(shown?.nodes ?? []));
  if (hasKeyboard && view !== "search") focusControl();
}

function focusControl() {
  document.activeElement.blur();
  shown?.box?.focus({ preventScroll: true });
}

function draw() {
  const item = nextItem();
  if (!item || item !== shown?.item) drawItem(item);
  const unsaved = outbox.waiting.length;
  const kept = unsaved ? ` This browser keeps ${count(unsaved, "answer")} until then.` : "";
  tell($("#trouble"), trouble ? trouble + kept : campaign?.problem);
  const progress = trouble ? `${unsaved} not saved yet` : "Saving…";
  $("#saving").textContent = unsaved ? progress : given.length ? "Saved" : "";
  $("#last").textContent = given.length ? spell(given.at(-1).label) : "";
  $("#undo").disabled = !given.length;
  $("#skip").disabled = !item;
}

async function refresh() {
  const before = [view, given.at(-1)];
  try {
    campaign = await call("overview");
    showOverview(campaign);
    const reply = await call("hand", seat());
    // An answer given meanwhile brings a newer hand.
    receive(view === before[0] && given.at(-1) === before[1] && !outbox.waiting.length && reply);
  } catch (error) {
    fail(error);
  }
}

async function poll() {
  if (name) await refresh();
  setTimeout(poll, shown || trouble || hand.finished ? POLL_MS : HUNGRY_POLL_MS);
}

function show(wanted) {
  document.body.dataset.state = "open";
  const changesQueue = (wanted === "review") !== (view === "review");
  view = wanted;
  for (const button of document.querySelectorAll("nav button")) {
    button.ariaCurrent = String(button.dataset.view === view);
  }
  $("#desk").hidden = view === "search";
  $("#search").hidden = view !== "search";
  if (changesQueue) {
    [hand, front] = [{ items: [] }, []];
    refresh();
  }
  draw();
  if (view === "search") $("#words").select();
  else if (hasKeyboard) focusControl();
}

/** Does what a key means, and says whether it meant anything. */
function press(event) {
  const { key, target } = event;
  const act = (action) => Boolean(action) && (action(), true);
  if (event.altKey) {
    const wanted = VIEWS[event.code.replace("Digit", "") - 1];
    return act(wanted && (() => show(wanted)));
  }
  if (view === "search") return act(key === "Escape" && (() => show("label")));
  const isTyping = Boolean(shown?.box?.value);
  if (event.ctrlKey || event.metaKey) return act(key === "z" && !isTyping && undo);
  if (target.matches("button") && ["Enter", " "].includes(key)) return false;
  // A key that is held down must not answer for items that nobody has seen.
  if (event.repeat && !isTyping && !["ArrowUp", "ArrowDown"].includes(key)) return true;
  const actions = { ArrowLeft: undo, ArrowRight: skip, "/": () => show("search") };
  if (act(!isTyping && actions[key]) || shown?.press(event)) return true;
  if (key.length === 1) shown?.box?.focus();
  return false;
}

function skip() {
  if (shown) answer(null, []);
}

function askName() {
  $("#name").value = name;
  $("#door").showModal();
  document.body.dataset.state = "asking-name";
}

$("#door").onclose = () => {
  name = $("#name").value.trim() || name;
  if (!name) return askName();
  $("#who").textContent = localStorage.labeller = name;
  show(view);
};
$("#who").textContent = name;
$("#who").onclick = askName;
$("#undo").onclick = undo;
$("#skip").onclick = skip;
$("nav").onclick = ({ target }) => show(target.closest("button")?.dataset.view ?? view);
// The second click of a double click would land on the next item.
$("#desk").addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
addEventListener("keydown", (event) => {
  if (!$("#door").open && !event.isComposing && press(event)) event.preventDefault();
});
addEventListener("pagehide", () => navigator.sendBeacon("leave", JSON.stringify({ tab })));
addEventListener("beforeunload", (event) => outbox.waiting.length && event.preventDefault());
startSearch((item) => {
  show("label");
  bringBack(item);
});

if (name) show(view);
else askName();
outbox.send();
poll();
