// The side panel: progress, accuracy or recall, agreement, whether to go on, and the classes.

import { $, breakable, count, fill, make, number } from "./dom.js";
import { page } from "./page.js";

export function drawPanel() {
  const { name, rows, labeled, skipped, disputed, people, hint, counts } = page.campaign;
  document.title = `${name} · gbald`;
  $("#campaign").textContent = name;
  $("#disputed").textContent = disputed ? number(disputed) : "";
  $("#labeled").textContent = number(labeled);
  const [done, setAside] = page.campaign.seeks_best ? ["measured", "failed"] : ["labelled", "skipped"];
  $("#of").textContent =
    `of ${count(rows, "row")} ${done}` + (skipped ? `, ${number(skipped)} ${setAside}` : "");
  $("#see-skipped").textContent = `See the ${setAside} rows`;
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
  drawBest(page.campaign.best);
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

/** `curve` has the best value after each round, and `rows` the best rows' ids and values. */
function drawBest(best) {
  $("#best").hidden = !best;
  if (!best) return;
  const { curve, rows } = best;
  const [low, high] = [Math.min(curve[0], curve.at(-1)), Math.max(curve[0], curve.at(-1))];
  const y = (value) => (high > low ? 46 - (44 * (value - low)) / (high - low) : 25);
  const steps = curve.map((value, round) => `V${y(value)} H${(100 * (round + 1)) / curve.length}`);
  $("#best path").setAttribute("d", `M0,${y(curve[0])} ${steps.join(" ")}`);
  $("#best p").textContent = `From ${curve[0]} to ${curve.at(-1)} in ${count(curve.length, "round")}`;
  const line = ([id, value]) => make("li", {}, breakable(`id ${id}`), make("span", {}, value));
  fill($("#best ul"), ...rows.map(line));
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
