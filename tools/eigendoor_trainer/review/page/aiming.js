// The camera's view, with each face's size, and what to change.

import { byId, redraw, setText } from "./dom.js";
import { ask, pause, state } from "./server.js";
import { mark, savedAt, showZones } from "./zones.js";

const FRAME_MS = 700;
const RETRY_MS = 4000;
const [door, camera] = [byId("aim-door"), byId("aim-camera")];
let watching = null; // the door and camera that are being asked for frames

export function paintAim(isOnShow) {
  setOptions(
    door,
    state.doors.map(({ target }) => target),
  );
  const wanted = isOnShow && door.value ? `${door.value}\n${camera.value}` : null;
  if (!door.value) advise("No door is known yet. Add one under Doors.");
  if (wanted !== watching?.key) watch(wanted);
}

function setOptions(select, values) {
  const chosen = select.value;
  redraw(select, values, () => values.map((value) => new Option(value, value, false, value === chosen)));
  select.hidden = values.length < 2;
}

async function watch(key) {
  const own = (watching = { key });
  if (key) advise(`Reaching ${door.value}…`);
  while (key && watching === own) {
    const [target, askedAt] = [door.value, performance.now()];
    const query = new URLSearchParams({ target, camera: camera.value });
    const view = document.hidden ? null : await ask(`frame?${query}`).catch((error) => error);
    if (watching !== own) return;
    if (view instanceof Error) advise(view.message);
    else if (view && askedAt > savedAt) draw(view, target);
    own.key = `${target}\n${camera.value}`; // the first answer names the cameras
    await pause(view instanceof Error ? RETRY_MS : FRAME_MS);
  }
}

function advise(text, isGood = false, hasPicture = false) {
  setText(byId("advice"), text);
  byId("advice").className = isGood ? "note" : "warning";
  byId("camera").hidden = !hasPicture;
}

function draw(view, target) {
  const { picture, size, faces, zones, drawn_zones, cameras } = view;
  setOptions(camera, cameras);
  advise(view.advice, view.is_good, Boolean(picture));
  if (!picture) return;
  byId("picture").querySelector("img").src = `data:image/jpeg;base64,${picture}`;
  const percent = (edge, index) => (100 * edge) / size[index % 2];
  const face = ({ box: [x, y, width, height], size: px, flaw, kind }) =>
    mark(
      kind,
      [`${px} px`, kind === "ignored" ? "ignored" : flaw].filter(Boolean).join(", "),
      [x, y, x + width, y + height].map(percent),
    );
  byId("marks").replaceChildren(...zones.map((zone) => mark("zone", "ignored", zone)), ...faces.map(face));
  showZones({ target, camera: view.camera, zones: drawn_zones });
}

door.onchange = () => {
  setOptions(camera, []);
  paintAim(true);
};
camera.onchange = () => paintAim(true);
