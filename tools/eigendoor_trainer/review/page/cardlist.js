// The cards of one view: their order, which is the current one, and a merge that is under way.
// A card keeps its place until the view is opened again, and the current one is a card, never a position.

import { Card } from "./card.js";
import { byId, counted, element, isTextField, picture, redraw, setChildren } from "./dom.js";
import { act, repaint, state } from "./server.js";

const CARDS_AT_ONCE = 12; // more are drawn as the page is scrolled

export class CardList {
  current = null;
  currentSince = 0; // when it became so, unless the user chose it
  merging = null;
  #view;
  #section;
  #order = [];
  #cards = new Map();
  #shown = [];
  #count = CARDS_AT_ONCE;
  #cameIntoView = new WeakMap();

  constructor(view) {
    this.#view = view;
    this.#section = document.querySelector(`[data-view=${view}]`);
    const chooseHolder = ({ target }) => {
      const card = this.#shown.find((each) => each.element.contains(target));
      if (card) this.#mark(card, false);
    };
    this.#section.addEventListener("focusin", chooseHolder);
    this.#section.addEventListener("focusout", () => this.#shown.some((card) => card.isGone) && setTimeout(repaint));
    addEventListener("scroll", () => this.#followScroll(), { passive: true });
  }

  open(folder) {
    [this.#order, this.#count, this.current] = [[], CARDS_AT_ONCE, null];
    this.paint();
    if (folder) this.show(folder);
  }

  paint() {
    const folders = new Map(state.cards.filter(({ view }) => view === this.#view).map((data) => [data.folder, data]));
    const before = this.#shown;
    this.#order = [...new Set([...this.#order, ...folders.keys()])];
    for (const [folder, card] of this.#cards) if (!folders.has(folder) && !card.isInUse) this.#cards.delete(folder);
    this.#checkMerge(folders);
    const listed = this.#order.filter((folder) => folders.has(folder) || this.#cards.has(folder));
    this.#shown = listed.slice(0, this.#count).map((folder) => {
      const card = this.#cards.get(folder) ?? new Card(this);
      this.#cards.set(folder, card);
      card.update(folders.get(folder) ?? null);
      return card;
    });
    setChildren(
      this.#section.querySelector(".cards"),
      this.#shown.map((card) => card.element),
    );
    if (!this.#shown.includes(this.current)) {
      const later = before.slice(before.indexOf(this.current) + 1).find((card) => this.#shown.includes(card));
      this.#mark((this.current && (later ?? this.#shown.at(-1))) ?? this.#shown[0] ?? null, true);
    }
  }

  // Makes a folder's card the current one, wherever it is.
  show(folder) {
    if (!this.#order.includes(folder)) return;
    this.#count = Math.max(this.#count, this.#order.indexOf(folder) + 2);
    this.paint();
    if (this.#cards.has(folder) && !isTextField(document.activeElement)) this.#choose(this.#cards.get(folder), true);
  }

  step(by) {
    this.#drawMoreAfter(this.current);
    const card = this.#shown[this.#shown.indexOf(this.current) + by] ?? this.current;
    if (card) this.#choose(card, false);
  }

  inViewSince(card) {
    return this.#cameIntoView.get(card) ?? 0;
  }

  cancel() {
    this.merging = null;
    this.current?.element.focus({ preventScroll: true });
    repaint();
  }

  merge(card) {
    const { merging } = this;
    this.merging = null;
    if (merging && merging.card !== card)
      return this.assign(merging.card, "merge", card.data.folder, { visits: merging.visits });
    const visits = card.visits.chosen;
    if (!merging) this.merging = { card, visits, what: `${counted(visits.length, "visit")} of ${card.data.folder}` };
    repaint();
  }

  assign(card, action, name, { visits = card.visits.chosen, goOnTyping = false, onFailure } = {}) {
    const { folder } = card.data;
    card.isSaving = true;
    if (visits.length === card.data.visits.length && action !== "merge") this.#advanceFrom(card, goOnTyping);
    act("assign", { folder, visits: visits.map(({ key }) => key), action, name }, (answer) => {
      card.isSaving = false;
      if (!answer) onFailure?.();
      if (answer && action === "split") {
        this.#order = this.#order.filter((each) => each !== answer.folder);
        this.#order.splice(this.#order.indexOf(folder) + 1, 0, answer.folder);
      }
      return () => !answer && this.#returnTo(card, goOnTyping);
    });
  }

  #advanceFrom(card, goOnTyping) {
    this.#drawMoreAfter(card);
    const next = this.#shown.slice(this.#shown.indexOf(card)).find((each) => !each.isSaving && !each.isGone);
    if (!next) return;
    this.#choose(next, true);
    if (goOnTyping && matchMedia("(hover: hover)").matches) next.type(""); // a phone's keyboard would hide the faces
  }

  // After a refusal, unless the user has begun on another card.
  #returnTo(card, toType) {
    if (!this.#shown.includes(card) || (isTextField(document.activeElement) && document.activeElement.value)) return;
    this.#choose(card, true);
    if (toType) card.type("");
  }

  #choose(card, isUnasked) {
    if (!card.isInView) this.#cameIntoView.set(card, performance.now());
    card.element.focus({ preventScroll: true });
    this.#mark(card, isUnasked);
    card.reveal();
  }

  #mark(card, isUnasked) {
    if (card !== this.current || isUnasked) this.currentSince = isUnasked ? performance.now() : 0;
    this.current = card;
    for (const each of this.#cards.values()) each.element.classList.toggle("current", each === card);
  }

  #drawMoreAfter(card) {
    if (this.#shown.length < this.#count || !this.#shown.slice(-3).includes(card)) return;
    this.#count += CARDS_AT_ONCE;
    this.paint();
  }

  #followScroll() {
    if (this.#section.hidden) return;
    const inView = this.#shown.filter((card) => card.isInView);
    if (this.#section.getBoundingClientRect().bottom < 2 * innerHeight) this.#drawMoreAfter(this.#shown.at(-1));
    if (inView.length && !inView.includes(this.current) && !isTextField(document.activeElement))
      this.#mark(inView[0], true);
  }

  #checkMerge(folders) {
    if (this.#view !== "visitors") return;
    const left = folders.get(this.merging?.card.data.folder)?.visits.map(({ key }) => key);
    if (this.#section.hidden || !this.merging?.visits.every(({ key }) => left?.includes(key))) this.merging = null;
    byId("merging").hidden = !this.merging;
    redraw(byId("merging"), this.merging && [this.merging.what, this.merging.visits[0].pictures[0]], (data) =>
      data
        ? [
            picture(data[1]),
            element("span", {}, `Choose the visitor to merge ${data[0]} into.`),
            element("button", { onclick: () => this.cancel() }, "Cancel"),
          ]
        : [],
    );
  }
}
