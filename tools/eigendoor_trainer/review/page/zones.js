// Drawing a zone to ignore on the camera's picture. A zone is left, top, right and bottom, in per cent.

import { byId, element, redraw } from "./dom.js";
import { tell } from "./messages.js";
import { steadily } from "./seen.js";
import { act } from "./server.js";

const LEAST_PERCENT = 3; // a smaller drag is a slip
const SNAP_PERCENT = 2; // this near an edge, the edge is meant

let view = null; // the door, the camera, and its drawn zones
let draft = null;
let corner = null;
let isSaving = false;
export let savedAt = 0; // a frame that was asked for before this has the old zones

export function mark(className, label, [left, top, right, bottom]) {
  const made = element("div", { className }, element("span", {}, label));
  Object.assign(made.style, {
    left: `${left}%`,
    top: `${top}%`,
    width: `${right - left}%`,
    height: `${bottom - top}%`,
  });
  return made;
}

export function showZones(shown) {
  if (shown?.target !== view?.target || shown?.camera !== view?.camera) draft = null;
  view = shown;
  paint();
}

function paint() {
  const zones = view?.zones ?? [];
  const marks = zones.map((zone, index) => mark("zone", `ignored: zone ${index + 1}`, zone));
  byId("draft").replaceChildren(...marks, ...(draft ? [mark("zone new", "new zone", draft)] : []));
  const button = (label, onclick, className = "") =>
    element("button", { onclick, className, disabled: isSaving }, label);
  const discard = () => {
    draft = null;
    paint();
  };
  steadily(() =>
    redraw(byId("zone-actions"), [zones, Boolean(draft && !corner), isSaving], ([, hasDraft]) => [
      hasDraft &&
        button("Ignore the new zone", () => save([...zones, draft], `now ignores zone ${zones.length + 1}`), "primary"),
      hasDraft && button("Discard it", discard),
      ...zones.map((zone, index) =>
        button(`Watch zone ${index + 1} again`, () =>
          save(zones.toSpliced(index, 1), `watches zone ${index + 1} again`),
        ),
      ),
    ]),
  );
}

function save(zones, done) {
  const { target, camera } = view;
  isSaving = true;
  paint();
  act("zones", { target, camera, zones }, (answer) => {
    [isSaving, savedAt] = [false, performance.now()];
    if (answer) tell(`The camera “${camera}” at ${target} ${done}.`);
    if (answer && view?.target === target && view.camera === camera) [view.zones, draft] = [zones, null];
    paint();
  });
}

function point({ clientX, clientY }) {
  const { x, y, width, height } = byId("picture").getBoundingClientRect();
  const snapped = (percent) => (percent < SNAP_PERCENT ? 0 : percent > 100 - SNAP_PERCENT ? 100 : Math.round(percent));
  return [snapped((100 * (clientX - x)) / width), snapped((100 * (clientY - y)) / height)];
}

Object.assign(byId("picture"), {
  onpointerdown(event) {
    if (event.button || isSaving) return;
    this.setPointerCapture(event.pointerId);
    corner = point(event);
  },
  onpointermove(event) {
    if (!corner) return;
    const [x, y] = point(event);
    const zone = [Math.min(x, corner[0]), Math.min(y, corner[1]), Math.max(x, corner[0]), Math.max(y, corner[1])];
    draft = Math.min(zone[2] - zone[0], zone[3] - zone[1]) >= LEAST_PERCENT ? zone : null;
    paint();
  },
});
byId("picture").addEventListener("lostpointercapture", () => {
  corner = null;
  paint();
  if (draft) byId("zone-actions").scrollIntoView({ block: "nearest" });
});
