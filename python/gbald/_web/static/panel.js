// The side panel: progress, accuracy or recall, agreement, whether to go on, and the classes.

import { $, breakable, count, fill, make, number } from "./dom.js";
import { page } from "./page.js";

export function drawPanel() {
  const { name, rows, labeled, skipped, disputed, people, hint, counts } = page.campaign;
  document.title = `${name} · gbald`;
  $("#campaign").textContent = name;
  $("#disputed").textContent = disputed ? number(disputed) : "";
  $("#labeled").textContent = number(labeled);
  $("#of").textContent =
    `of ${count(rows, "row")} labelled` + (skipped ? `, ${number(skipped)} skipped` : "");
  $("#see-skipped").hidden = !skipped;
  $("#people").textContent = people.length > 1 ? `Here now: ${people.join(", ")}` : "";

  $("#hint").hidden = !hint;
  $("#hint").classList.toggle("stop", page.campaign.may_stop);
  $("#hint h2").textContent = page.campaign.may_stop ? "You can stop" : "Go on?";
  $("#hint p").textContent = hint;
  fill($("#doubts"), ...page.campaign.doubts.map((doubt) => make("li", {}, doubt)));

  drawFigure($("#estimate"), page.campaign.estimate);
  drawFigure($("#agreement"), page.campaign.agreement);
  drawCurve(page.campaign.curve);
  drawTally(counts);
}

function drawFigure(section, figure) {
  section.hidden = !figure;
  if (!figure) return;
  section.querySelector("h2").textContent = figure.title;
  section.querySelector("strong").textContent = figure.figure;
  section.querySelector("span").textContent = figure.detail;
}

/** `finds` has, for each row that was found, how many rows had been read by then. */
function drawCurve(curve) {
  $("#curve").hidden = !curve?.read;
  if (!curve?.read) return;
  const { read, finds } = curve;
  const x = (rowsRead) => (100 * rowsRead) / read;
  const y = (found) => 50 - (48 * found) / Math.max(finds.length, 1);
  const steps = finds.map((rowsRead, place) => `H${x(rowsRead)} V${y(place + 1)}`);
  $("#curve path").setAttribute("d", `M0,${y(0)} ${steps.join(" ")} H100`);
  const since = finds.length ? `; ${number(read - finds.at(-1))} read since the last find` : "";
  $("#curve p").textContent = `${number(finds.length)} found in ${count(read, "row")} read${since}`;
}

function drawTally(counts) {
  const most = Math.max(1, ...counts.map(([, rows]) => rows));
  const lines = counts.map(([label, value]) =>
    make(
      "li",
      {},
      breakable(label),
      make("span", { className: "quiet" }, number(value)),
      make("progress", { max: most, value, ariaHidden: "true" }),
    ),
  );
  $("#tally").hidden = !lines.length;
  fill($("#tally ul"), ...lines);
}
