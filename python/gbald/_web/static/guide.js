// The guide: the lead's guidelines, which can be edited here, the classes, and the keys.

import { $, breakable, fill, keyCap, make, tell } from "./dom.js";
import { descriptionOf, keyOfClass, page } from "./page.js";
import { call } from "./server.js";

/** The version that is being edited, so that nobody's change is overwritten unseen. */
let editedVersion = null;

/** Shows what others have changed, unless the guide is closed or being edited. */
export function refreshGuide() {
  if ($("#guide").open && editedVersion === null) drawGuide();
}

export function openGuide() {
  if (!page.campaign) return;
  drawGuide();
  $("#guide").showModal();
}

function drawGuide() {
  const { guidelines, classes } = page.campaign;
  const isEditing = editedVersion !== null;
  tell($("#guidelines"), isEditing ? null : guidelines || "There are no guidelines yet.");
  $("#guidelines-form").hidden = !isEditing;
  $("#edit-guidelines").hidden = isEditing;

  const lines = classes.map((name) =>
    make(
      "li",
      {},
      keyCap(keyOfClass(name)),
      breakable(name),
      make("span", { className: "quiet", dir: "auto" }, descriptionOf(name)),
    ),
  );
  $("#guide-classes").hidden = !lines.length;
  fill($("#guide-classes ul"), ...lines);
}

function startEditing() {
  $("#guidelines-text").value = page.campaign.guidelines;
  editedVersion = page.campaign.guidelines_version;
  drawGuide();
  $("#guidelines-text").focus();
}

function stopEditing() {
  editedVersion = null;
  tell($("#guide-refusal"), null);
  drawGuide();
  $("#edit-guidelines").focus();
}

async function save() {
  const text = $("#guidelines-text").value;
  try {
    const reply = await call("guidelines", { text, version: editedVersion });
    Object.assign(page.campaign, { guidelines: reply.text, guidelines_version: reply.version });
    if (reply.saved) return stopEditing();
    editedVersion = reply.version;
    tell($("#guidelines"), reply.text);
    tell(
      $("#guide-refusal"),
      "Not saved: someone else has changed the guidelines to the text above. " +
        "Save again to replace it.",
    );
  } catch (error) {
    tell($("#guide-refusal"), `Not saved: ${error.message}`);
  }
}

$("#open-guide").onclick = openGuide;
$("#close-guide").onclick = () => $("#guide").close();
$("#edit-guidelines").onclick = startEditing;
$("#cancel-guidelines").onclick = stopEditing;
$("#save-guidelines").onclick = save;
