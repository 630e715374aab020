// The retrain button: its progress, and what got better or worse.

import { ask, byId, element } from "./common.js";

const POLL_MS = 250;

export async function followTraining(start) {
  const panel = byId("training");
  try {
    let progress = await ask("retraining", start ? {} : undefined);
    if (!progress.running && !start) return;
    byId("retrain").disabled = true;
    panel.hidden = false;
    scrollTo(0, 0);
    while (progress.running) {
      panel.replaceChildren(element("h2", { textContent: progress.step }), element("progress", { value: progress.share }));
      await new Promise((done) => setTimeout(done, POLL_MS));
      progress = await ask("retraining");
    }
    drawResult(panel, progress);
  } catch (error) {
    drawResult(panel, { problems: [error.message] });
  }
  byId("retrain").disabled = false;
}

function drawResult(panel, { done = [], problems = [], notes = [], changes }) {
  const lines = (texts, className) => texts.map((textContent) => element("p", { textContent, className }));
  panel.hidden = false;
  panel.replaceChildren(
    element("button", { className: "close", textContent: "Close", onclick: () => (panel.hidden = true) }),
    element("h2", { textContent: changes ? "Retrained" : "Not retrained" }),
    ...lines(problems, "warning"),
    ...lines(notes, "warning"),
    ...(changes ? [table(changes)] : []),
    ...lines(done, "quiet"),
  );
}

function table(changes) {
  const cells = (tag, texts) => texts.map((textContent) => element(tag, { textContent }));
  const rows = changes.map(({ name, photos, before, after, trend, skipped }) => {
    const list = element("ul", {}, ...cells("li", skipped));
    const details = element("details", {}, element("summary", { textContent: `${skipped.length} skipped` }), list);
    const counts = photos === undefined ? ["", ""] : [`${before} of ${photos}`, `${after} of ${photos}`];
    return element(
      "tr",
      {},
      element("td", {}, name, skipped.length && details),
      ...cells("td", counts),
      element("td", { textContent: trend, className: trend }),
    );
  });
  const caption = element("caption", {
    textContent: "Filed photos that get a name. The new model has seen them, so the door will do less well.",
  });
  return element("table", {}, caption, element("tr", {}, ...cells("th", ["", "before", "now", ""])), ...rows);
}
