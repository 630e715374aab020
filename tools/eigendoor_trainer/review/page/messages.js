// The line at the foot of the page that says what was just done, or why it was not.

import { byId } from "./dom.js";

const SHOWN_MS = 8000;
const ERROR_SHOWN_MS = 15000;
let fading;

export function tell(text, isError = false) {
  Object.assign(byId("message"), { textContent: text, hidden: !text, className: isError ? "bad" : "" });
  clearTimeout(fading);
  if (text) fading = setTimeout(() => tell(""), isError ? ERROR_SHOWN_MS : SHOWN_MS);
}
