// Making elements. Text always goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);
export const counted = (count, word) => `${count.toLocaleString("en")} ${word}${count === 1 ? "" : "s"}`;
export const isTextField = (node) => Boolean(node?.matches("input[type=text], select"));

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const paragraphs = (texts, className) => texts.map((text) => element("p", { className }, text));
export const picture = (token, alt = "", loading = "eager") =>
  element("img", { loading, alt, src: `picture/${token}` });

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// As replaceChildren(), but a child that stays is not taken out and put back, which would cost it the focus.
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

// Draws again only when the data is new, so that a button stays the same button.
const drawn = new WeakMap();

export function redraw(parent, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(parent) !== text) parent.replaceChildren(...draw(data).filter(Boolean));
  drawn.set(parent, text);
}

const DAY = { weekday: "short", day: "numeric", month: "short" };
const [day, dayOfAnotherYear, time] = [DAY, { ...DAY, year: "numeric" }, { timeStyle: "short" }].map(
  (options) => new Intl.DateTimeFormat(undefined, options),
);

// `when` is local time, as in 2027-01-02T18:04, or empty.
const isDate = (when) => !Number.isNaN(Date.parse(when));
const isThisYear = (when) => when.startsWith(new Date().getFullYear());
export const dayOf = (when) =>
  isDate(when) ? (isThisYear(when) ? day : dayOfAnotherYear).format(new Date(when)) : "No date";
export const timeOf = (when) => (isDate(when) ? time.format(new Date(when)) : "");
export const momentOf = (when) => (when ? `${dayOf(when)}, ${timeOf(when)}` : "no date");
