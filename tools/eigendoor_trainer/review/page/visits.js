// A card's pictures. An action takes the picked visits, or else all that are shown, and never one that is not.

import { counted, element, momentOf, picture, setChildren, setText } from "./dom.js";

const SHOWN_AT_FIRST = 20;
const SHOWN_MORE = 100;
const CROPS = 8; // shared among the visits, each of which shows at least one

export class Visits {
  changedAt = 0;
  #all = [];
  #limit = SHOWN_AT_FIRST;
  #picked = new Set();
  #tiles = new Map();
  #grid = element("div", { className: "visits" });
  #more = element("button", { className: "link" });
  element = element("div", {}, this.#grid, this.#more);

  constructor(onChange) {
    this.#grid.onchange = ({ target }) => {
      this.#picked[target.checked ? "add" : "delete"](target.value);
      onChange();
    };
    this.#more.onclick = () => {
      this.#limit += SHOWN_MORE;
      onChange();
    };
  }

  get #shown() {
    return this.#all.filter(({ key }, index) => index < this.#limit || this.#picked.has(key));
  }

  get hasPicks() {
    return this.#picked.size > 0;
  }

  get chosen() {
    return this.#shown.filter(({ key }) => !this.hasPicks || this.#picked.has(key));
  }

  get isWhole() {
    return this.chosen.length === this.#all.length;
  }

  get areLoaded() {
    return this.chosen.every(({ key }) => this.#tiles.get(key).querySelector("img").complete);
  }

  update(all, isLocked) {
    const before = String(this.#shown.map(({ key }) => key));
    this.#all = all;
    this.#picked = new Set(all.map(({ key }) => key).filter((key) => this.#picked.has(key)));
    const shown = this.#shown;
    if (before !== String(shown.map(({ key }) => key))) this.changedAt = performance.now();
    this.#tiles = new Map(shown.map((visit) => [visit.key, this.#tiles.get(visit.key) ?? tile(visit, shown.length)]));
    setChildren(this.#grid, [...this.#tiles.values()]);
    for (const box of this.#grid.querySelectorAll("input")) box.disabled = isLocked;
    const hidden = all.length - shown.length;
    this.#more.hidden = !hidden;
    setText(
      this.#more,
      `Show ${hidden > SHOWN_MORE ? `${SHOWN_MORE} of the` : "the"} ${counted(hidden, "earlier visit")}`,
    );
  }
}

function tile({ key, when, pictures }, count) {
  const box = element("input", { type: "checkbox", value: key, ariaLabel: `Pick the visit of ${momentOf(when)}` });
  const shown = pictures.slice(0, Math.max(1, Math.floor(CROPS / count)));
  return element("label", { title: momentOf(when) }, box, ...shown.map((token) => picture(token)));
}
