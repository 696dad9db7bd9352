// The types that a mark may be given. Each keeps its key for as long as the tab is open.
import { $, $$ } from "./api.js";
import { outline } from "./marks.js";

const NAME = `types ${location.pathname}`;
const names = JSON.parse(sessionStorage[NAME] ?? "[]");
const UNKNOWN_COLOUR = 11;

export const typeOfKey = (digit) => names[digit - 1];
export const colourOf = (name) => outline.types.find(([own]) => own === name)?.[1] ?? UNKNOWN_COLOUR;

/** The type as it is spelled in the list, which gains it if it is new. */
export function listed(name) {
  const known = names.find((own) => own.toLowerCase() === name.toLowerCase());
  if (!known) sessionStorage[NAME] = JSON.stringify((names.push(name), names));
  return known ?? name;
}

export function showTypes() {
  for (const [name] of outline.types) listed(name);
  const buttons = $$("#types [data-type]");
  for (const [at, name] of names.entries()) {
    const button = buttons[at] ?? document.createElement("button");
    button.className = `c${colourOf(name)}`;
    if (buttons[at]) continue;
    button.dataset.type = name;
    if (at < 9) button.append(Object.assign(document.createElement("kbd"), { textContent: at + 1, ariaHidden: true }), " ");
    button.append(name);
    $('[data-do="other"]').before(button);
  }
}
