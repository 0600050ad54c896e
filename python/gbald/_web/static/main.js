// Starts the page, switches between its views, and keeps them up to date with the server.
//
// The page declares its state for tests and styles: `data-state` of the body is "asking-name" or
// "open", and `data-view` names the view.

import {
  drawDesk,
  focusControl,
  isTypedAnswer,
  openRow,
  pressOnDesk,
  returnToQueue,
  showAgain,
} from "./desk.js";
import { $, $$, hasAlt, tell } from "./dom.js";
import { drawGrid, gridClass, pressInGrid, updateGridClasses } from "./grid.js";
import { openGuide, refreshGuide } from "./guide.js";
import { startLabels, updateLabelFilters } from "./labels.js";
import { page } from "./page.js";
import { drawPanel } from "./panel.js";
import { queue } from "./queue.js";
import { given, isSaving, showConnection, startSaving, unsavedClasses } from "./saving.js";
import { startSearch } from "./search.js";
import { call } from "./server.js";

const POLL_MS = 2000;
const POLL_MS_WITHOUT_ROWS = 200;
/** Each view and the section that shows it, in the order of the keys Alt+1 to Alt+5. */
const SECTIONS = { label: "desk", review: "desk", search: "search", labels: "labels", grid: "grid" };

let view = "label";
/** The view that Escape and a row from the search return to. */
let deskView = "label";
let pollNow = () => {};
let isPollWanted = false;
/** The earliest revision of the pool from which this tab may remember a row. */
let oldestRevision = Infinity;

const showSearch = startSearch((item) => openOnDesk(item, deskView));
const { showLabels, refreshLabels } = startLabels((item) => openOnDesk(item, "labels"));

function showSection(id) {
  for (const section of $$("#views > section")) section.hidden = section.id !== id;
}

/** `state` chooses what the list of labels shows. */
function show(wanted, state) {
  if (wanted === "grid" && !page.campaign?.has_grid) return;
  view = document.body.dataset.view = wanted;
  for (const button of $$("nav button")) button.ariaCurrent = String(button.dataset.view === view);
  showSection(SECTIONS[view]);
  if (SECTIONS[view] === "desk") {
    deskView = view;
    queue.want({ review: view === "review", grid: null });
  }
  if (view === "grid") queue.want({ review: false, grid: gridClass() });
  returnToQueue();
  draw();
  focusControl();
  if (view === "search") showSearch();
  if (view === "labels") showLabels(state);
  requestPoll();
}

function openOnDesk(item, viewAfterwards) {
  showSection("desk");
  openRow(item, () => show(viewAfterwards));
}

function draw() {
  if (!$("#desk").hidden) drawDesk();
  if (!$("#grid").hidden) drawGrid();
}

/** The rows that this tab remembers have other numbers now. A refusal must outlast the reload. */
function reloadForChangedPool() {
  const refusal = $("#refusal").textContent;
  sessionStorage.message = refusal || "The pool has changed, so you have been given other rows.";
  location.reload();
}

async function fetchOverview() {
  const includesAll = !isSaving();
  const campaign = await call("overview");
  if (includesAll && !isSaving()) page.isOverviewBehind = false;
  oldestRevision = Math.min(oldestRevision, campaign.revision);
  if (oldestRevision < campaign.revision && !isSaving()) reloadForChangedPool();
  campaign.classes = [...new Set([...campaign.classes, ...unsavedClasses()])];
  page.campaign = campaign;
  $("nav [data-view=grid]").hidden = !campaign.has_grid;
  drawPanel();
  refreshGuide();
  updateLabelFilters();
  updateGridClasses();
}

/** Asks for the overview and this tab's rows, one at a time so that no reply overtakes another. */
async function pollForever() {
  let overviewTime = -Infinity;
  for (;;) {
    isPollWanted = false;
    let pause = POLL_MS;
    try {
      if (queue.endMessage || performance.now() - overviewTime >= POLL_MS / 2) {
        await fetchOverview();
        overviewTime = performance.now();
      }
      queue.receive(await call("hand", { tab: page.tab, name: page.name, ...queue.kind }));
      showConnection(null);
      const isAtEnd = queue.endMessage && !page.isOverviewBehind;
      if (!queue.waiting().length && !isAtEnd) pause = POLL_MS_WITHOUT_ROWS;
    } catch (error) {
      showConnection(error);
    }
    draw();
    if (isPollWanted) continue;
    await new Promise((wake) => {
      pollNow = wake;
      setTimeout(wake, pause);
    });
  }
}

function requestPoll() {
  isPollWanted = true;
  pollNow();
}

function onSaved() {
  draw();
  if (isSaving()) return;
  if (!$("#labels").hidden) refreshLabels();
  if (!queue.waiting().length) requestPoll();
}

function onRefused(item) {
  oldestRevision = Math.min(oldestRevision, item.revision ?? Infinity);
  if ($("#desk").hidden) show(deskView);
  showAgain(item);
}

/** Does what a key means, and says whether it meant anything. */
function press(event) {
  const { key } = event;
  const isOnDesk = !$("#desk").hidden;
  const isTyping = isOnDesk ? isTypedAnswer(key) : event.target.matches("input");
  const numberedView = Object.keys(SECTIONS)[event.code.replace("Digit", "") - 1];
  if (hasAlt(event) && numberedView) show(numberedView);
  else if (key === "/" && !isTyping) show("search");
  else if (key === "?" && !isTyping) openGuide();
  else if (isOnDesk) return pressOnDesk(event);
  else if (key === "Escape") show(deskView);
  else return view === "grid" && pressInGrid(event);
  return true;
}

function askName() {
  $("#name").value = page.name;
  $("#door").showModal();
  document.body.dataset.state = "asking-name";
}

function enter(name) {
  if (!name) return askName();
  const isFirstTime = !$("#who").textContent;
  if (name !== page.name) {
    // The rows and the earlier answers were the other person's.
    queue.clear();
    given.length = 0;
  }
  $("#who").textContent = localStorage.labeller = page.name = name;
  document.body.dataset.state = "open";
  show(view);
  if (isFirstTime) pollForever();
}

$("#door").onclose = () => enter($("#name").value.trim() || page.name);
$("#who").onclick = askName;
$("#grid-class").onchange = () => show("grid");
addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-view]");
  if (button) show(button.dataset.view, button.dataset.state);
});
addEventListener("keydown", (event) => {
  if (!$("dialog[open]") && !event.isComposing && press(event)) event.preventDefault();
});
addEventListener("pagehide", () => navigator.sendBeacon("leave", JSON.stringify({ tab: page.tab })));

tell($("#refusal"), sessionStorage.message);
sessionStorage.removeItem("message");
startSaving({ onSaved, onRefused });
enter(page.name);
