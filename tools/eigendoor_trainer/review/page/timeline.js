// The visits in the order of time: who came while I was away?

import { byId, counted, dayOf, element, paragraphs, picture, redraw, setText, timeOf } from "./dom.js";
import { follower, repaint, state } from "./server.js";

const AT_ONCE = 100;
let count = AT_ONCE;
let known = null;
let lastForget;

const refresh = follower(
  () => `timeline?count=${count}`,
  (answer, isFresh) => (known = isFresh ? answer : known),
);

export function paintTimeline(isOnShow) {
  if (!isOnShow || state.last_forget !== lastForget) [known, lastForget] = [null, state.last_forget];
  refresh(isOnShow ? `${state.files} ${count} ${lastForget}` : undefined);
  redraw(byId("days"), known?.visits ?? null, days);
  byId("earlier").hidden = !known?.earlier;
  setText(byId("earlier"), `Show ${counted(Math.min(AT_ONCE, known?.earlier ?? 0), "earlier visit")}`);
}

function days(visits) {
  if (!visits?.length) return paragraphs([visits ? "No visit has been fetched yet." : "Looking…"], "empty");
  const names = [...new Set(visits.map(({ when }) => dayOf(when)))];
  return names.flatMap((day) => [
    element("h2", {}, day),
    element("ol", { className: "panel" }, ...visits.filter(({ when }) => dayOf(when) === day).map(row)),
  ]);
}

function row({ when, camera, called, pictures, who, how, card }) {
  const view = state.cards.find(({ folder }) => folder === card)?.view;
  const facts = [called ? `announced as ${called}` : how, camera && `at ${camera}`].filter(Boolean).join(" · ");
  return element(
    "li",
    {},
    element("time", { dateTime: when }, timeOf(when)),
    picture(pictures[0], "", "lazy"),
    element("p", {}, element("bdi", {}, who), element("span", { className: "quiet" }, facts)),
    view &&
      element(
        "a",
        { href: `#${view}/${encodeURIComponent(card.toWellFormed())}` },
        view === "visitors" ? "Name" : "Check",
      ),
  );
}

byId("earlier").onclick = () => {
  count += AT_ONCE;
  repaint();
};
