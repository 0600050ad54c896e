// The rows that the server has leased to this tab.
//
// There are always a few, so the next row is on screen before the last answer has arrived. The
// server's list can therefore still name a row that has been answered here, which is left out.

import { preload } from "./item.js";

/** The same row in a later batch, as after a skip, is another task. */
const taskOf = (item) => `${item.batch}/${item.row}`;

class Queue {
  /** Which rows are wanted: new ones, labels to `review`, or a `grid` of the named class. */
  kind = { review: false, grid: null };
  /** Why the server has no more rows for this tab, or null while it has or is choosing some. */
  endMessage = null;
  #leased = [];
  /** Rows that go before the leased ones: the one on screen, and those that were put back. */
  #front = [];
  #answered = new Set();

  #isWanted({ review, grid }) {
    return review === this.kind.review && grid === this.kind.grid;
  }

  /** Asks for another kind of row. The server frees the rows of the old kind. */
  want(kind) {
    if (this.#isWanted(kind)) return;
    this.kind = kind;
    this.clear();
  }

  clear() {
    this.endMessage = null;
    this.#leased = [];
    this.#front = [];
  }

  /** Takes the server's list of this tab's next rows. */
  receive(reply) {
    if (!this.#isWanted(reply)) return;
    this.#leased = reply.items;
    this.endMessage = reply.finished ? reply.message : null;
    reply.items.forEach((item) => preload(item, reply.grid ? "small" : "normal"));
  }

  /** The leased rows that have no answer from this tab. */
  waiting() {
    return this.#leased.filter((item) => !this.#answered.has(taskOf(item)));
  }

  /** The row to label now. It stays the same until it is removed. */
  current() {
    if (!this.#front.length) this.#front = this.waiting().slice(0, 1);
    return this.#front[0];
  }

  markAnswered(item) {
    this.#answered.add(taskOf(item));
  }

  remove(row) {
    for (const item of [...this.#front, ...this.#leased]) {
      if (item.row === row) this.markAnswered(item);
    }
    this.#front = this.#front.filter((item) => item.row !== row);
  }

  putBack(item) {
    this.#answered.delete(taskOf(item));
    this.#front = [item, ...this.#front.filter(({ row }) => row !== item.row)];
  }
}

export const queue = new Queue();
