// An image over the whole window, to look at closely. The arrow keys and the wheel move it.

import { $, fill } from "./dom.js";
import { picture } from "./item.js";

const LARGEST = 16;
const frame = $("#zoom-frame");
/** 1 fits the image to the window. */
let scale = 1;

export function openZoom(item) {
  if (!item?.image) return;
  fill(frame, picture(item, "full"));
  $("#zoom").showModal();
  frame.focus();
  scale = 1;
  zoomBy(1);
}

/** Changes the size, and keeps the middle of the window on the same spot of the image. */
function zoomBy(factor) {
  const x = (frame.scrollLeft + frame.clientWidth / 2) / scale;
  const y = (frame.scrollTop + frame.clientHeight / 2) / scale;
  scale = Math.min(Math.max(scale * factor, 1), LARGEST);
  const { style } = frame.firstChild;
  style.width = style.height = `${100 * scale}%`;
  frame.scrollTo(x * scale - frame.clientWidth / 2, y * scale - frame.clientHeight / 2);
}

$("#zoom-in").onclick = () => zoomBy(2);
$("#zoom-out").onclick = () => zoomBy(1 / 2);
$("#zoom-close").onclick = () => $("#zoom").close();
$("#zoom").onkeydown = ({ key }) => {
  if (key === "+" || key === "=") zoomBy(2);
  if (key === "-") zoomBy(1 / 2);
};
