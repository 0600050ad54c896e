// The search of the pool.

import { $ } from "./dom.js";
import { RowList } from "./rowlist.js";

const PAUSE_MS = 150;

/** Returns the function that shows the view. `open(item)` is called with the chosen row. */
export function startSearch(open) {
  const box = $("#words");
  const filters = () => (box.value.trim() ? { words: box.value } : null);
  const results = new RowList({ section: $("#search"), route: "search", filters, open });
  let timer;

  box.oninput = () => {
    results.list.ariaBusy = "true";
    clearTimeout(timer);
    timer = setTimeout(() => results.load(0), PAUSE_MS);
  };

  return function showSearch() {
    box.focus();
    box.select();
    results.load();
  };
}
