// A list of rows that comes from the server in parts. The search and the labels each have one.

import { count, fill, make, moveFocus } from "./dom.js";
import { inBrief } from "./item.js";
import { page } from "./page.js";
import { call } from "./server.js";

export class RowList {
  #latestRequest = 0;
  #start = 0;

  /**
   * `section` holds the list, its caption and its two paging buttons. `filters()` returns the
   * arguments for `route`, or null if there is nothing to ask for. `open(item)` takes a chosen row.
   */
  constructor({ section, route, filters, open }) {
    Object.assign(this, { section, route, filters, open });
    this.list = section.querySelector(".rows");
    this.caption = section.querySelector(".caption");
    this.previous = section.querySelector(".previous");
    this.next = section.querySelector(".next");
    section.addEventListener("keydown", (event) => this.#press(event));
  }

  get buttons() {
    return [...this.list.querySelectorAll("button")];
  }

  /** Shows the rows from the place `start` on. By default it refreshes those that are shown. */
  async load(start = this.#start) {
    const request = ++this.#latestRequest;
    const filters = this.filters();
    this.list.ariaBusy = "true";
    let reply = { items: [], total: 0, message: "" };
    if (filters) {
      reply = await call(this.route, { ...filters, name: page.name, start }).catch((error) => ({
        ...reply,
        message: error.message,
      }));
    }
    if (request !== this.#latestRequest) return;
    if (start > 0 && start >= reply.total) return this.load(0);
    this.#start = start;
    this.#draw(reply);
    this.list.ariaBusy = "false";
  }

  #draw({ items, total, page_size: pageSize, message }) {
    const end = this.#start + items.length;
    const part = items.length < total ? `${this.#start + 1} to ${end} of ` : "";
    this.caption.textContent = message ?? part + count(total, "row");
    const lines = items.map((item) => {
      const button = make("button", { onclick: () => this.open(item) }, ...inBrief(item));
      button.dataset.row = item.row;
      return make("li", {}, button);
    });
    fill(this.list, ...lines);
    this.previous.hidden = this.#start === 0;
    this.next.hidden = end >= total;
    this.previous.onclick = () => this.#turnTo(Math.max(0, this.#start - pageSize));
    this.next.onclick = () => this.#turnTo(end);
  }

  async #turnTo(start) {
    await this.load(start);
    this.buttons[0]?.focus();
  }

  #press(event) {
    const { key, target } = event;
    if (target.matches("select")) return;
    const box = this.section.querySelector("input");
    const stops = [box, ...this.buttons].filter(Boolean);
    if (key === "ArrowDown" || (key === "Enter" && target === box)) moveFocus(stops, 1);
    else if (key === "ArrowUp") moveFocus(stops, -1);
    else return;
    event.preventDefault();
  }
}
