// The panel of a long task, such as retraining: its progress, its question, or how it ended. It never takes the focus.

import { byId, element, paragraphs, redraw } from "./dom.js";
import { tell } from "./messages.js";
import { visibleRange } from "./seen.js";
import { act, state } from "./server.js";

let starting = false;
let announced;

export const isTaskRunning = () => starting || Boolean(state.job?.running);

export function startTask(request, then) {
  if (isTaskRunning()) return tell("Wait for the task that is running.", true);
  starting = true;
  act("task", request, (answer) => {
    starting = false;
    then?.(answer);
  });
  scrollTo(0, 0);
}

export function paintTask() {
  const panel = byId("task");
  const job = starting ? { running: true, title: "Starting", share: null } : state.job;
  panel.hidden = !job;
  panel.classList.toggle("question", Boolean(job?.choices?.length));
  redraw(panel, job, () => (job ? (job.running ? progress : outcome)(job) : []));
  if (job?.id && job.id !== announced && panel.getBoundingClientRect().bottom < visibleRange()[0]) {
    tell(`${job.title} (see the top of the page)`, job.problems.length > 0);
  }
  announced = job?.id ?? announced;
}

function progress({ title, share }) {
  return [element("h2", {}, `${title}…`), element("progress", share === null ? {} : { value: share })];
}

function outcome({ id, title, problems, lists, notes, changes, done, choices }) {
  const dismiss = () => act("dismiss", { id });
  const buttons = choices.map(({ label, request }) =>
    element("button", { className: "danger", onclick: () => startTask(request) }, label),
  );
  return [
    !choices.length && element("button", { className: "close", onclick: dismiss }, "Close"),
    element("h2", {}, title),
    ...paragraphs(problems, "warning"),
    ...lists.flatMap(([heading, lines]) => [heading && element("h3", {}, heading), list(lines)]),
    ...paragraphs(notes, "note"),
    changes.length && table(changes),
    ...paragraphs(done, "quiet"),
    choices.length &&
      element("div", { className: "actions" }, element("button", { onclick: dismiss }, "Cancel"), ...buttons),
  ];
}

const list = (lines) => element("ul", {}, ...lines.map((line) => element("li", {}, line)));

function table(changes) {
  const cells = (tag, texts) => texts.map((text) => element(tag, {}, text));
  const rows = changes.map(({ name, photos, before, after, trend, skipped }) => {
    const details = element("details", {}, element("summary", {}, `${skipped.length} skipped`), list(skipped));
    const counts = photos === undefined ? ["", ""] : [`${before} of ${photos}`, `${after} of ${photos}`];
    const first = element("td", {}, name, skipped.length && details);
    return element("tr", {}, first, ...cells("td", counts), element("td", { className: trend }, trend));
  });
  const caption = element(
    "caption",
    {},
    "Filed photos that get a name. The new model has seen them, so the door will do less well.",
  );
  return element("table", {}, caption, element("tr", {}, ...cells("th", ["", "before", "now", ""])), ...rows);
}
