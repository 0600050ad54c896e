// Talking to the server. The token is part of the page's address, so relative requests carry it.

const RETRY_MS = 1000;
const TIMEOUT_MS = 20000;
// The address is the campaign's own, so no answer can reach another campaign's rows.
const STORAGE_PREFIX = `${location.pathname}outbox/`;

/** The server understood the request and will never accept it. */
export class Refusal extends Error {}

export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export async function call(route, body = {}) {
  const response = await fetch(route, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error("The server does not answer. The page goes on when it is back.");
  });
  if (response.ok) return response.json();
  const message = await response.text();
  throw [400, 413].includes(response.status) ? new Refusal(message) : new Error(message);
}

/**
 * Answers, notes and undos on their way, in order. Each stays in the browser's storage until the
 * server has it on disk, and has a key by which the server knows a repeat.
 */
export class Outbox {
  #isSending = false;
  #lastTime = 0;

  /** The handlers are called with the reply or the error, and with the request. */
  constructor({ sent, refused, failed }) {
    this.handlers = { sent, refused, failed };
    const places = Object.keys(localStorage).filter((place) => place.startsWith(STORAGE_PREFIX));
    this.waiting = places.sort().map((place) => ({ place, ...JSON.parse(localStorage[place]) }));
  }

  /** `item` is the row that the request is about, to show again if the request is refused. */
  post(route, body, item) {
    this.#lastTime = Math.max(Date.now(), this.#lastTime + 1);
    const place = `${STORAGE_PREFIX}${this.#lastTime}/${body.key}`;
    this.waiting.push({ place, route, body, item });
    this.send();
    localStorage[place] = JSON.stringify({ route, body, item });
  }

  async send() {
    if (this.#isSending) return;
    this.#isSending = true;
    try {
      while (this.waiting.length) await this.#sendFirst();
    } finally {
      this.#isSending = false;
    }
  }

  async #sendFirst() {
    const [request] = this.waiting;
    const reply = await call(request.route, request.body).catch((error) => error);
    if (reply instanceof Error && !(reply instanceof Refusal)) {
      this.handlers.failed(reply, request);
      await new Promise((wake) => setTimeout(wake, RETRY_MS));
      return;
    }
    this.waiting.shift();
    localStorage.removeItem(request.place);
    if (reply instanceof Refusal) this.handlers.refused(reply, request);
    else this.handlers.sent(reply, request);
  }
}
