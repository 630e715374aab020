// Whom each visitor looks like, each person's portraits, and whether there is a better network to offer.

import { follower, state } from "./server.js";

let suggestions = new Map();
let portraits = new Map();
let returns = 0; // to this window, from a terminal in which the networks may have been installed
export let offer = "";

const refresh = follower(
  () => "suggestions",
  (answer, isFresh) => {
    if (isFresh)
      [suggestions, portraits, offer] = [new Map(answer.suggestions), new Map(answer.portraits), answer.offer];
  },
);

export const followSuggestions = () => refresh(`${state.files} ${state.busy} ${returns}`);
addEventListener("focus", () => state && (returns++, followSuggestions()));

// The person to show beside a card. A name is never suggested without a picture to compare.
export function personFor({ folder, announced }) {
  if (announced) return { name: announced, caption: announced, pictures: portraits.get(announced) ?? [] };
  const { name, sure } = suggestions.get(folder) ?? {};
  const pictures = portraits.get(name) ?? [];
  if (!pictures.length || !state.people.some((person) => person.name === name)) return null;
  return { name, caption: sure ? `Looks like ${name}` : `A little like ${name}`, pictures };
}
