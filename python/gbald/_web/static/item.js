// How a row of the pool is shown: in full while it is labelled, and in brief in a list.

import { make, spell } from "./dom.js";

/** A longer text is set in smaller type, as running text. */
const LONG_TEXT = 280;

/** `size` is "small", "normal" or "full". */
export function picture(item, size) {
  const src = `image/${item.row}?size=${size}&revision=${item.revision}`;
  return make("img", { src, alt: `The image ${item.id}` });
}

/** Has the browser fetch an image before its turn. */
export function preload(item, size) {
  if (item.image) picture(item, size);
}

/** Splits a row's [name, value] fields into the main texts and the details. */
function splitFields({ fields, main = [] }) {
  return {
    texts: fields.filter(([name, value]) => main.includes(name) && value),
    details: fields.filter(([name]) => !main.includes(name)),
  };
}

/** The main texts, all of one size. A short text before a longer one is its heading. */
function paragraphs(texts) {
  const lengths = texts.map(([, value]) => value.length);
  const longest = Math.max(...lengths);
  return texts.map(([name, value], place) => {
    const paragraph = make("p", { className: "text", dir: "auto", title: name }, value);
    paragraph.classList.toggle("long", longest > LONG_TEXT);
    paragraph.classList.toggle("heading", place === 0 && value.length < Math.min(longest, LONG_TEXT));
    return paragraph;
  });
}

function table(details, isSecondary) {
  const entries = details.map(([name, value]) =>
    make(
      "div",
      { className: value.length > 40 ? "wide" : "" },
      make("dt", {}, name),
      make("dd", { dir: "auto" }, value || "–"),
    ),
  );
  return make("dl", { className: isSecondary ? "secondary" : "" }, ...entries);
}

export function inFull(item) {
  const { texts, details } = splitFields(item);
  return [
    make("p", { className: "id quiet", dir: "auto" }, item.id),
    item.image && picture(item, "normal"),
    ...paragraphs(texts),
    details.length > 0 && table(details, item.image || texts.length > 0),
    answers(item),
  ];
}

export function inBrief(item) {
  const { texts, details } = splitFields(item);
  const words = (texts.length ? texts : details).map(([, value]) => value).join(" · ");
  const notes = item.notes.map(({ text }) => text).join(" · ");
  return [
    item.image && picture(item, "small"),
    make(
      "span",
      { className: "summary" },
      make("span", { className: "id quiet" }, item.id),
      words && make("span", { className: "brief", dir: "auto" }, words),
      notes && make("span", { className: "brief note", dir: "auto" }, `Note: ${notes}`),
    ),
    answers(item),
  ];
}

/** Who has said what about the row. */
function answers(item) {
  const said = item.answers.map(({ by, label }) =>
    make("li", {}, by && make("span", { className: "quiet" }, `${by}: `), spell(label)),
  );
  const className = item.disputed ? "answers disputed" : "answers";
  return said.length > 0 && make("ul", { className }, ...said);
}

/** Every answer that the row has had, oldest first. */
export function history(events) {
  const lines = events.map(({ time, by, label, decision, withdrawn, source }) => {
    const when = new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const remarks = [decision && "decision", withdrawn && "taken back", source].filter(Boolean);
    return make(
      "li",
      { className: withdrawn ? "withdrawn" : "" },
      make("span", { className: "quiet" }, `${when} `),
      make("span", { className: "said" }, by ? `${by}: ${spell(label)}` : spell(label)),
      remarks.length > 0 && make("span", { className: "quiet" }, ` (${remarks.join(", ")})`),
    );
  });
  return lines.length > 0 && make("ol", { id: "history", ariaLabel: "History" }, ...lines);
}
