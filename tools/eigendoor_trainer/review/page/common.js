// Talking to the server, and making elements. Text always goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);
export const counted = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body ? post : {}).catch(() => null);
  if (!response || response.status === 403) throw new Error("eigendoor review has ended. Start it again");
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.error ?? response.statusText);
  return answer;
}

let fading;

export function tell(text, isError = false) {
  Object.assign(byId("toast"), { textContent: text, hidden: false, className: isError ? "bad" : "" });
  clearTimeout(fading);
  fading = setTimeout(() => (byId("toast").hidden = true), isError ? 10000 : 4000);
}
