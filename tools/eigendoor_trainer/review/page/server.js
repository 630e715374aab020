// Talks to `eigendoor review`, and holds the latest state. It asks every second, to follow changes made elsewhere.

import { tell } from "./messages.js";
import { steadily } from "./seen.js";

const POLL_MS = 1000;
const TASK_POLL_MS = 250;

export let state = null;
export let trouble = ""; // why there is no fresh state
export let saving = 0; // actions that have not been answered yet
const painters = [];

export const onChange = (paint) => painters.push(paint);
export const repaint = (more) => steadily(() => (painters.forEach((paint) => paint()), more?.()));
export const pause = (ms) => new Promise((done) => setTimeout(done, ms));

export async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body ? post : {}).catch(() => null);
  if (!response || response.status === 403) throw new Error("eigendoor review has ended. Start it again.");
  const answer = await response.json().catch(() => ({}));
  if (!response.ok)
    throw new Error(answer.error ?? `eigendoor review failed (${response.statusText}); see its terminal.`);
  return answer;
}

function accept(fresh) {
  const isNew = Boolean(fresh?.sequence > (state?.sequence ?? 0));
  if (isNew && state && fresh.last_forget !== state.last_forget) tell(""); // it may name the person
  if (isNew) state = fresh;
  return isNew;
}

function changed({ folders, cards, undo, sequence }) {
  const others = state.cards.filter(({ folder }) => !folders.includes(folder));
  return { ...state, cards: [...others, ...cards], undo, sequence, version: "" };
}

// Actions are sent in the order in which they were made. `then` gets the answer, or null, before the page is drawn;
// whatever it returns is called afterwards.
let queue = Promise.resolve();

export function act(path, body, then = () => {}) {
  saving++;
  queue = queue
    .then(async () => {
      const answer = await ask(path, body).catch((error) => tell(error.message, true));
      accept(answer ? (answer.state ?? changed(answer.change)) : await ask("state").catch(() => null));
      if (answer?.said) tell(answer.said);
      saving--;
      repaint(then(answer ?? null));
    })
    .catch(reportError);
  repaint();
}

export async function follow() {
  for (;;) {
    const before = trouble;
    try {
      const isNew = accept(await ask(`state?unless=${state?.version ?? ""}`));
      trouble = "";
      if (isNew || before) repaint();
    } catch (error) {
      trouble = error.message;
      if (trouble !== before) repaint();
    }
    do await pause(state?.job?.running ? TASK_POLL_MS : POLL_MS);
    while (document.hidden);
  }
}

// For what is slow to work out: returns refresh(key), which asks again whenever the key is new, one request at a time.
// Without a key it rests.
export function follower(address, receive) {
  let wanted, asked, isAsking;
  return async (key) => {
    wanted = key;
    if (!key) asked = key;
    if (isAsking) return;
    isAsking = true;
    while (wanted && asked !== wanted) {
      const asking = wanted;
      const answer = await ask(address()).catch(() => pause(POLL_MS));
      if (!answer) continue;
      asked = wanted && asking;
      receive(answer, asking === wanted);
      repaint();
    }
    isAsking = false;
  };
}
