// No click lands on what the user has not seen: a button that has just appeared, moved or changed its words is held.

import { isTextField } from "./dom.js";
import { tell } from "./messages.js";

export const SETTLE_MS = 500; // as long as a double click may take, and twice the time it takes to notice a change
const releases = new WeakMap();

export const refuseUnseen = () => tell("The page had just changed, so nothing was done. Look, and try again.", true);

// The part of the window that the header does not cover.
export const visibleRange = () => [document.querySelector("header").getBoundingClientRect().bottom, innerHeight];

// Every change that the user has not just made is drawn through this.
export function steadily(draw) {
  const before = buttonsInView();
  draw();
  for (const [button, look] of buttonsInView()) {
    if (before.get(button) === look) continue;
    button.ariaDisabled = "true";
    clearTimeout(releases.get(button));
    releases.set(
      button,
      setTimeout(() => (button.ariaDisabled = null), SETTLE_MS),
    );
  }
}

function buttonsInView() {
  const found = new Map();
  for (const button of document.querySelectorAll("button")) {
    const { x, y, height } = button.getBoundingClientRect();
    if (height && y > -height && y < innerHeight)
      found.set(button, `${Math.round(x)} ${Math.round(y)} ${button.textContent}`);
  }
  return found;
}

addEventListener(
  "click",
  (event) => {
    if (!event.detail && isTextField(document.activeElement)) return; // Enter, in a form that the user is looking at
    const isSecondClick = event.detail > 1 && event.target.closest("button, label");
    if (!isSecondClick && !event.target.closest("button[aria-disabled]")) return;
    event.preventDefault();
    event.stopPropagation();
    if (!isSecondClick) refuseUnseen();
  },
  { capture: true },
);
