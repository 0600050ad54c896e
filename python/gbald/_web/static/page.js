// What every part of the page needs to know.

import { newKey } from "./server.js";

export const page = {
  /** The server knows this tab's queue by this key. */
  tab: newKey(),
  /** The labeller's name. */
  name: localStorage.labeller ?? "",
  /** The server's latest overview of the campaign, or null until the first has come. */
  campaign: null,
  /** Whether this tab has saved anything that the overview may not count yet. */
  isOverviewBehind: false,
};

/** On a touch screen, focusing a text box would cover the row with the on-screen keyboard. */
export const hasKeyboard = matchMedia("(any-pointer: fine), (pointer: none)").matches;

/** In the order of the keyboard, and of the classes in `campaign.keys`. */
const NUMBER_KEYS = [..."1234567890"];
export const keyOfClass = (name) => NUMBER_KEYS[page.campaign.keys.indexOf(name)] ?? "";
export const classOfKey = (key) => page.campaign.keys[NUMBER_KEYS.indexOf(key)];

/** The lead's description of a class, if there is one. */
export function descriptionOf(name) {
  const { descriptions } = page.campaign;
  return Object.hasOwn(descriptions, name) ? descriptions[name] : "";
}
