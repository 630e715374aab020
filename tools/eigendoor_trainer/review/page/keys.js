// The keyboard. A letter is a shortcut only if it stands alone: letters that follow each other closely are a name, and
// go to the current card's field. So an action waits for a pause, or for Enter.

import { byId, isTextField } from "./dom.js";
import { tell } from "./messages.js";
import { SETTLE_MS, refuseUnseen } from "./seen.js";
import { saving } from "./server.js";

const PAUSE_MS = 1500; // longer than the gap between two letters at ten words a minute
const SHORT_PAUSE_MS = 300; // after a key that changes no file: moving on, or going to the name's field
const TYPING_MS = 1500; // after a field has gone from under the typist's fingers, letters are still no shortcuts
const MOVES = { j: 1, k: -1 };
// Moves, then one key, which may have bounced. Too many names begin with ja, ju, ka or ku for those to count.
const SHORTCUTS = /^(?![jk][au])[jk]*(n|([asxmpu])\2*)?$/;

let burst = null; // the letters since the last pause, and where they began
let timer;
let typedAt = -Infinity;

// `activeList` gives the list of cards that is on show, if any.
export function listenToKeys(activeList) {
  addEventListener("keydown", (event) => {
    const { key, target, repeat } = event;
    const list = activeList();
    if (key === "Escape") {
      cancel();
      return list?.cancel();
    }
    if (event.metaKey || event.ctrlKey !== event.altKey) return; // both at once are AltGr
    if (isTextField(target)) return void (typedAt = performance.now());
    if (key === "Enter" && isWaiting()) return event.preventDefault(), finish();
    if (repeat && (key === "Enter" || key === " ") && target.matches("button")) return event.preventDefault();
    if (key === "Dead" || key === "Process") return list?.current?.type("");
    if ([...key].length > 1 || (key === " " && !burst)) return;
    event.preventDefault();
    if (!repeat || key in MOVES) add(key, list);
  });
  addEventListener("pointerdown", cancel);
  addEventListener("hashchange", drop);
}

const isWaiting = () => /[asxmpu]$/.test(burst?.letters ?? "");

function drop() {
  byId("pending").hidden = true;
  burst = null;
}

function cancel() {
  drop();
  typedAt = -Infinity;
}

function add(key, list) {
  if (/^[jk]*m$/.test(burst?.letters) && key in MOVES) finish(); // no name begins so
  const hasMovedOn = /^[jk]+$/.test(burst?.letters) && performance.now() - burst.at > SHORT_PAUSE_MS;
  if (hasMovedOn && !(burst.letters.length === 1 && "aeiouy".includes(key))) drop();
  burst ??= { letters: "", first: list?.current };
  Object.assign(burst, { letters: burst.letters + key, list, card: list?.current, at: performance.now() });
  clearTimeout(timer);
  if (burst.at - typedAt < TYPING_MS || !SHORTCUTS.test(burst.letters)) return type();
  timer = setTimeout(finish, key === "n" ? SHORT_PAUSE_MS : PAUSE_MS);
  const action = isWaiting() && (key === "u" ? "Undo" : burst.card?.actionOf(key));
  Object.assign(byId("pending"), { hidden: !action, textContent: `${action}… Enter does it now, and Esc stops it.` });
  if (key in MOVES) list?.step(MOVES[key]);
}

// The j of "jane" has moved on already, and belongs to the card that it left. The n of "nina" is part of the name, and
// that of "nAnna" is not.
function type() {
  const { letters, first, card } = burst;
  const isAllName = /^[jk](?![jk])\p{Ll}+$/u.test(letters) || letters.length === 1;
  drop();
  typedAt = performance.now();
  (isAllName ? first : card)?.type(isAllName ? letters : letters.replace(/^[jk]*(n(?=\P{Ll}))?/u, ""));
}

function finish() {
  const { letters = "j", list, card, at } = burst ?? {};
  const key = letters.at(-1);
  drop();
  if (key in MOVES) return;
  if (key === "u") return saving ? tell("Still saving, so nothing was undone.", true) : byId("undo").click();
  if (!card) return;
  if (key === "n") return card.type("");
  if (card === list.current && at - list.currentSince > SETTLE_MS) card.press(key, at);
  else refuseUnseen();
}
