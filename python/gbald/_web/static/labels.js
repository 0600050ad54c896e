// The list of answered rows, newest first, by class, person and state.

import { $, $$, setChoices } from "./dom.js";
import { page } from "./page.js";
import { RowList } from "./rowlist.js";

export function updateLabelFilters() {
  const { classes, labellers } = page.campaign;
  const asChoices = (names) => names.map((name) => [name, name]);
  setChoices($("#by-class"), [["", "Any class"], ...asChoices(classes)]);
  setChoices($("#by-person"), [["", "Anyone"], ...asChoices(labellers)]);
  $("#by-class").hidden = !classes.length;
}

/** Returns the functions that show and refresh the view. `open(item)` takes the chosen row. */
export function startLabels(open) {
  const filters = () => ({
    having: $("#by-class").value,
    person: $("#by-person").value,
    state: $("#by-state").value,
  });
  let openedRow = null;

  function remember(item) {
    openedRow = item.row;
    open(item);
  }

  const list = new RowList({ section: $("#labels"), route: "labels", filters, open: remember });
  for (const select of $$("#labels select")) select.onchange = () => list.load(0);

  /** Reloads the list, and puts the focus on the row that had it or that was open. */
  async function refreshLabels() {
    const wanted = document.activeElement.closest(".rows button")?.dataset.row ?? openedRow;
    await list.load();
    if ($("#labels").hidden || document.activeElement.matches("select")) return;
    const button = list.buttons.find(({ dataset }) => dataset.row === String(wanted));
    (button ?? list.buttons[0])?.focus();
  }

  /** With a `state`, such as "disputed", it lists all rows in that state. */
  function showLabels(state) {
    if (state) {
      $("#by-class").value = $("#by-person").value = "";
      $("#by-state").value = state;
    }
    refreshLabels();
  }

  return { showLabels, refreshLabels };
}
