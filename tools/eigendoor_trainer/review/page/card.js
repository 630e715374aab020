// One folder of the inbox. A card is changed in place and never drawn anew, so its picks and its typing last.

import { counted, element, momentOf, picture, redraw, setText } from "./dom.js";
import { tell } from "./messages.js";
import { SETTLE_MS, refuseUnseen, visibleRange } from "./seen.js";
import { personFor } from "./suggestions.js";
import { Visits } from "./visits.js";

const SEEN_PX = 60; // of the pictures must be in the window, and the top of the name field

export class Card {
  isSaving = false;
  isGone = false;
  field = element("input", { type: "text", autocomplete: "off", autocapitalize: "words", ariaLabel: "Name" });
  visits = new Visits(() => this.update(this.data));
  #list;
  #person = null;
  #personAt = 0;
  #title = element("bdi");
  #about = element("span", { className: "quiet" });
  #portraits = element("figure");
  #buttons = {
    a: button("a", () => this.#assign("confirm", this.#person.name)),
    name: button("", ({ detail }) => (detail ? this.#name(false) : this.#enter())), // Enter is a click with no count
    s: button("s", () => this.#assign("stranger")),
    x: button("x", () => this.#assign("not_a_face")),
    m: button("m", () => this.#isReady() && this.#list.merge(this)),
    p: button("p", () => this.#assign("split")),
  };
  #aside = element("aside", {}, this.#portraits, this.#buttons.a);

  constructor(list) {
    const { name, s, x, m, p } = this.#buttons;
    this.#list = list;
    this.element = element(
      "article",
      { className: "panel card", tabIndex: -1 },
      element("h2", {}, this.#title, " ", this.#about),
      element("div", { className: "faces" }, this.visits.element, this.#aside),
      element("form", { className: "naming", onsubmit: (event) => event.preventDefault() }, this.field, name),
      element("div", { className: "actions" }, s, x, m, p),
    );
    this.field.setAttribute("list", "names");
    this.field.oninput = () => this.update(this.data);
    this.field.onkeydown = ({ key }) => {
      if (key === "Enter" && this.isSaving && this.field.value)
        tell("Still saving. Press Enter again in a moment.", true);
    };
  }

  get isInView() {
    const [top, bottom] = visibleRange();
    const [faces, field] = [this.visits.element, this.field].map((each) => each.getBoundingClientRect());
    return faces.bottom - SEEN_PX > top && field.top < bottom;
  }

  // What is typed in it is never taken away, even if its visits are.
  get isInUse() {
    return this.isSaving || (document.activeElement === this.field && this.field.value !== "");
  }

  // `data` is null once the folder has gone.
  update(data) {
    this.isGone = !data?.visits.length;
    this.data = data ?? { ...this.data, announced: "", visits: [] };
    const person = this.isGone ? null : personFor(this.data);
    if (person?.name !== this.#person?.name) this.#personAt = performance.now();
    this.#person = person;
    this.visits.update(this.data.visits, this.isSaving || this.#list.merging?.card === this);
    this.element.classList.toggle("saving", this.isSaving);
    this.#describe();
    this.#label();
  }

  // What a shortcut would do, if anything.
  actionOf(key) {
    const button = this.#buttons[key];
    return button?.checkVisibility() && !button.disabled ? button.firstChild.textContent : "";
  }

  // A shortcut that was pressed at the time `at`.
  press(key, at) {
    if (this.actionOf(key) && this.#hasBeenSeen(at, key === "a" ? this.#personAt : 0)) this.#buttons[key].onclick();
  }

  reveal() {
    this.element.scrollIntoView({ block: "nearest" });
    if (!this.isInView) this.field.scrollIntoView({ block: "nearest" });
  }

  type(text) {
    this.reveal();
    this.field.focus({ preventScroll: true });
    this.field.value += text;
    this.update(this.data);
  }

  #hasBeenSeen(at, since) {
    if (this.isInView && at - Math.max(this.visits.changedAt, this.#list.inViewSince(this), since) > SETTLE_MS)
      return true;
    this.reveal();
    refuseUnseen();
    return false;
  }

  #isReady() {
    if (!this.visits.areLoaded) tell("The pictures are still loading, so nothing was done.", true);
    return this.visits.areLoaded;
  }

  #enter() {
    if (this.#hasBeenSeen(performance.now(), 0)) this.#name(true);
  }

  #name(goOnTyping) {
    const name = this.field.value;
    if (!this.#isReady()) return;
    this.field.value = "";
    this.#list.assign(this, "name", name, { goOnTyping, onFailure: () => (this.field.value ||= name) });
  }

  #assign(action, name = "") {
    if (this.#isReady()) this.#list.assign(this, action, name);
  }

  #describe() {
    const { folder, view, announced, visits } = this.data;
    const called = [...new Set(visits.map((visit) => visit.called).filter(Boolean))];
    const facts = [
      this.visits.hasPicks
        ? `${this.visits.chosen.length} of ${counted(visits.length, "visit")} picked`
        : counted(visits.length, "visit"),
      visits[0]?.when && `last on ${momentOf(visits[0].when)}`,
      called.length && `announced as ${called.join(", ")}`,
    ];
    setText(this.#title, view === "visitors" ? folder : `Announced as ${announced || "someone who has no folder now"}`);
    setText(
      this.#about,
      this.isSaving ? "Saving…" : this.isGone ? "These visits have been moved." : facts.filter(Boolean).join(" · "),
    );
    this.field.placeholder = view === "visitors" ? "Who is this?" : "It was someone else: who?";
    this.#aside.hidden = !this.#person;
    redraw(this.#portraits, this.#person, (person) =>
      person
        ? [...person.pictures.map((token) => picture(token, person.name)), element("figcaption", {}, person.caption)]
        : [],
    );
  }

  #label() {
    const { folder, view, announced } = this.data;
    const { merging } = this.#list;
    const { chosen, hasPicks, isWhole } = this.visits;
    const what = counted(chosen.length, hasPicks ? "picked visit" : "visit");
    const typed = this.field.value.trim();
    const isVisitor = view === "visitors";
    const isFree = !this.isSaving && !this.isGone;
    const set = (key, text, isEnabled = true, isShown = true) => {
      setText(this.#buttons[key].firstChild, text);
      Object.assign(this.#buttons[key], {
        disabled: !(isFree && isEnabled && (!merging || key === "m")),
        hidden: !isShown,
      });
    };
    const mergeHere = merging && merging.card !== this && `Merge ${merging.what} into ${folder}`;
    // One wrong visit among right ones is the usual case, and filing them all would teach that the person is a stranger.
    const canRefuse = !announced || hasPicks || chosen.length === 1;
    const refusal = canRefuse
      ? `Not ${announced}: file ${what} as a stranger`
      : `Not ${announced}? Pick those visits first`;
    set("a", `Add ${what} to ${this.#person?.name ?? ""}`);
    set("name", `Add ${what} to ${typed || "…"}`, typed);
    set("s", announced ? refusal : `File ${what} as a stranger`, canRefuse);
    set("x", `File ${what} as not a face`, true, isVisitor);
    set("m", mergeHere || (merging ? "Cancel the merge" : `Merge ${what} into…`), true, isVisitor);
    set("p", `Split off ${what}`, true, isVisitor && hasPicks && !isWhole);
    this.#buttons.m.classList.toggle("primary", Boolean(mergeHere));
    this.#buttons.name.classList.toggle("primary", Boolean(typed));
  }
}

function button(key, onclick) {
  return element("button", { onclick }, element("span"), key && element("kbd", { ariaHidden: "true" }, key));
}
