// The people: their photos, how well each is recognised, and rename and forget.

import { byId, counted, element, paragraphs, picture, redraw, setChildren, setText } from "./dom.js";
import { act, follower, repaint, state } from "./server.js";
import { offer } from "./suggestions.js";
import { startTask } from "./task.js";

const SHOWN_AT_FIRST = 9;
const WELL_SHARE = 0.8; // of the photos that were tried
const INSTALL =
  "The built-in network is in use. Run eigendoor install-networks, and retrain, to name far more of your family.";

let known = null;
let lastForget;
let panels = new Map();

const refresh = follower(
  () => "people",
  (answer, isFresh) => (known = isFresh ? answer : known),
);

export function paintPeople(isOnShow) {
  if (state.last_forget !== lastForget) [known, lastForget] = [null, state.last_forget];
  refresh(isOnShow ? `${state.files} ${lastForget}` : undefined);
  const lead = "Each photo is tried against the person's other photos. Those that do worst are first.";
  setText(
    byId("people-lead"),
    state.people.length ? lead : "Nobody yet. Name a visitor, or put a folder of photos in the photo folder.",
  );
  redraw(byId("people-notes"), [...(known?.notes ?? []), ...(offer === "install" ? [INSTALL] : [])], (notes) =>
    paragraphs(notes, "note"),
  );
  panels = new Map(state.people.map(({ id }) => [id, panels.get(id) ?? new PersonPanel(id)]));
  for (const person of state.people) panels.get(person.id).update(person, known?.people[person.id]);
  setChildren(
    byId("people-list"),
    [...panels.values()].map((panel) => panel.element),
  );
}

class PersonPanel {
  #showsAll = false;
  #isSaving = false;
  #heading = element("h2");
  #details = element("div");
  #field = element("input", {
    type: "text",
    autocomplete: "off",
    placeholder: "A new name",
    oninput: () => this.#label(),
  });
  #rename = element("button");
  #forget = element("button");

  constructor(id) {
    const form = element("form", { className: "naming" }, this.#field, this.#rename);
    const actions = element("div", { className: "actions" }, form, this.#forget);
    this.element = element("article", { className: "panel person" }, this.#heading, this.#details, actions);
    this.#forget.onclick = () => startTask({ task: "forget", name: id });
    form.onsubmit = (event) => {
      event.preventDefault();
      const name = this.#field.value;
      this.#isSaving = true;
      act("rename", { id, name }, (answer) => {
        this.#isSaving = false;
        if (answer && this.#field.value === name) this.#field.value = "";
      });
    };
  }

  update({ name, files }, found) {
    this.name = name;
    redraw(this.#heading, [name, files, found?.named, found?.tried], () => [
      element("bdi", {}, name),
      " ",
      element("span", { className: "quiet" }, counted(files, "file")),
      found && badge(found),
    ]);
    redraw(this.#details, [found, this.#showsAll], () =>
      found ? this.#described(found) : paragraphs(["Looking at the photos…"], "quiet"),
    );
    this.#label();
  }

  #label() {
    const typed = this.#field.value.trim();
    this.#field.ariaLabel = `A new name for ${this.name}`;
    this.#rename.disabled = !typed || this.#isSaving;
    setText(this.#rename, `Rename ${this.name} to ${typed || "…"}`);
    setText(this.#forget, `Forget ${this.name}…`);
  }

  #described({ lines: [first, ...advice], photos, skipped, more_skipped }) {
    const shown = this.#showsAll ? photos : photos.slice(0, SHOWN_AT_FIRST);
    const showAll = () => {
      this.#showsAll = true;
      repaint();
    };
    const tile = ({ picture: token, file, missed }) =>
      element("figure", { title: file }, picture(token, file, "lazy"), missed && element("figcaption", {}, "missed"));
    const skip = ({ picture: token, file, reason }) =>
      element(
        "div",
        { className: "skipped" },
        picture(token, "", "lazy"),
        element("p", {}, element("strong", {}, file), ` is skipped: ${reason}`),
      );
    return [
      element("div", { className: "photos" }, ...shown.map(tile)),
      shown.length < photos.length &&
        element("button", { className: "link", onclick: showAll }, `Show ${photos.length - shown.length} more`),
      element("ul", {}, ...[first[0].toUpperCase() + first.slice(1), ...advice].map((line) => element("li", {}, line))),
      ...skipped.map(skip),
      ...paragraphs(
        more_skipped ? [`${counted(more_skipped, "more file")} skipped; eigendoor evaluate lists them.`] : [],
        "quiet",
      ),
    ];
  }
}

function badge({ named, tried }) {
  const isWell = tried && named >= WELL_SHARE * tried;
  return element(
    "span",
    { className: `badge ${isWell ? "well" : ""}` },
    isWell ? "recognised well" : "needs more photos",
  );
}
