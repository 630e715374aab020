// The Doors view, and the notices above every view: doors that are behind, and a better network.

import { byId, element, redraw } from "./dom.js";
import { repaint, state } from "./server.js";
import { offer } from "./suggestions.js";
import { startTask } from "./task.js";

const STANDINGS = {
  current: "has the latest model",
  behind: "is behind: it does not have the latest model",
  unknown: "may be behind: it has not been given the latest model from here",
  untrained: "is waiting for a first model",
};
let isOfferDeclined = false;

const isBehind = ({ standing }) => standing === "behind" || standing === "unknown";
const button = (label, request) => element("button", { onclick: () => startTask(request) }, label);
const deployButton = ({ target }) => button(`Deploy to ${target}`, { task: "retrain", targets: [target] });

export function paintDoors(view) {
  redraw(byId("door-list"), state.doors, (doors) => doors.map(row));
  const behind = view === "doors" || view === "aim" ? [] : state.doors.filter(isBehind);
  const hasOffer = offer === "upgrade" && !isOfferDeclined;
  redraw(byId("notices"), [behind, hasOffer], () => [...behind.map(notice), hasOffer && upgradeNotice()]);
}

function row(door) {
  const { target, standing, problem } = door;
  return element(
    "article",
    { className: `panel door ${standing}` },
    element("h2", {}, target, " ", element("span", { className: "quiet" }, STANDINGS[standing])),
    problem && element("p", { className: "warning" }, `At the last try: ${problem}`),
    element(
      "div",
      { className: "actions" },
      isBehind(door) && deployButton(door),
      button(`Retire ${target}…`, { task: "retire", target }),
    ),
  );
}

function notice(door) {
  const text = element("p", {}, element("strong", {}, door.target), ` ${STANDINGS[door.standing]}.`);
  return element("div", { className: "notice warning" }, text, deployButton(door));
}

function upgradeNotice() {
  const decline = () => {
    isOfferDeclined = true;
    repaint();
  };
  return element(
    "div",
    { className: "notice note" },
    element(
      "p",
      {},
      "A better network is installed than the one that this model has. It would name more of your family.",
    ),
    button("Retrain with the better network", { task: "retrain", upgrade: true }),
    element("button", { onclick: decline }, "Not now"),
  );
}

byId("add-door").onsubmit = (event) => {
  event.preventDefault();
  const field = event.target.querySelector("input");
  startTask({ task: "add", target: field.value }, () => field.select());
};
