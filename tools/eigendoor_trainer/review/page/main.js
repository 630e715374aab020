// Puts the page together: the views, the header, and the sign that another command is at work.

import { paintAim } from "./aiming.js";
import { CardList } from "./cardlist.js";
import { byId, element, redraw, setText } from "./dom.js";
import { paintDoors } from "./doors.js";
import { listenToKeys } from "./keys.js";
import { paintPeople } from "./people.js";
import { act, follow, onChange, repaint, saving, state, trouble } from "./server.js";
import { followSuggestions } from "./suggestions.js";
import { isTaskRunning, paintTask, startTask } from "./task.js";
import { paintTimeline } from "./timeline.js";

const BUSY = "A sync or a forget is at work in the photo folder. What you do here is saved as soon as it ends.";
const LEADS = {
  visitors: [
    "Those who came most often are first. Click a picture to act on that visit alone.",
    "No visitor is waiting.",
  ],
  announced: [
    "Visits that the door gave a name. Pick any that are someone else, and say who. Then add the rest, so that the door follows a face as it changes.",
    "No named visit is waiting.",
  ],
};

const sections = new Map(
  [...document.querySelectorAll("[data-view]")].map((section) => [section.dataset.view, section]),
);
const lists = new Map(Object.keys(LEADS).map((name) => [name, new CardList(name)]));
const addressed = () => location.hash.slice(1).split("/");
const view = () => (sections.has(addressed()[0]) ? addressed()[0] : "visitors");

function paint() {
  const sign = trouble || (state?.busy && !isTaskRunning() ? BUSY : "");
  Object.assign(byId("busy"), { hidden: !sign, className: trouble ? "bad" : "working" });
  setText(byId("busy"), sign);
  if (!state) return;
  for (const [name, section] of sections) section.hidden = name !== view();
  paintHeader();
  paintTask();
  paintDoors(view());
  for (const [name, list] of lists) paintCards(name, list);
  paintTimeline(view() === "timeline");
  paintPeople(view() === "people");
  paintAim(view() === "aim");
  followSuggestions();
}

function paintHeader() {
  const { undo, doors, people, untrained } = state;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view()}` ? "page" : null;
  byId("keys").hidden = !lists.has(view());
  byId("undo").disabled = !undo || saving > 0;
  setText(byId("undo").firstChild, undo?.label ? `Undo “${undo.label}”` : "Undo");
  byId("retrain").disabled = isTaskRunning();
  byId("retrain").classList.toggle("due", untrained);
  byId("retrain").title = untrained ? "The photos have changed since the last training" : "";
  setText(byId("retrain"), doors.length ? "Retrain and deploy" : "Retrain");
  for (const button of document.querySelectorAll(".fetch"))
    Object.assign(button, { hidden: !doors.length, disabled: isTaskRunning() });
  redraw(
    byId("names"),
    people.map(({ name }) => name),
    (names) => names.map((value) => element("option", { value })),
  );
}

function paintCards(name, list) {
  const count = state.cards.filter((card) => card.view === name).length;
  const next = state.untrained
    ? `Press ${byId("retrain").textContent}, so that what you have named is learned.`
    : state.doors.length
      ? ""
      : "Add a door under Doors, to fetch its visits.";
  setText(document.querySelector(`nav a[href="#${name}"] span`), count ? count.toLocaleString("en") : "");
  setText(sections.get(name).querySelector(".lead p"), count ? LEADS[name][0] : `${LEADS[name][1]} ${next}`);
  list.paint();
}

byId("undo").onclick = () =>
  act("undo", { id: state.undo.id }, (answer) => () => answer?.folder && lists.get(view())?.show(answer.folder));
byId("retrain").onclick = () => startTask({ task: "retrain" });
for (const button of document.querySelectorAll(".fetch")) button.onclick = () => startTask({ task: "sync" });
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  repaint(() => state && lists.get(view())?.open(decodeURIComponent(addressed()[1] ?? "")));
});
listenToKeys(() => lists.get(view()));
onChange(paint);
follow();
