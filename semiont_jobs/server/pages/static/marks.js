// The document's marks. Every mark's place and state is known here; only those of the part in view have details.
import { $, $$, rendered, swap } from "./api.js";

const hidden = new Set();

export let outline;
export let marks;

export function read() {
  outline = JSON.parse($("#outline").textContent);
  marks = outline.marks.map(([start, end, kind, state], index) => (
    { index, start, end, ...outline.kinds[kind], state: outline.states[state], ...outline.details[index] }
  ));
  showKinds();
}

/** Show this part, counted from 1, as it is stored now. */
export async function load(part) {
  const page = await rendered(`?part=${part}`);
  // A picture that stays does not flicker.
  for (const [at, figure] of part === outline.part ? $$("figure").entries() : []) {
    const fresh = $$("figure", page)[at];
    if (fresh) $("image", fresh).replaceWith($("image", figure)), ($("details", fresh).open = $("details", figure).open);
  }
  swap(page, "bar", "sheet", "types");
  read();
  history.replaceState(null, "", `?part=${outline.part}`);
}

export const partAt = (offset) => outline.starts.findLastIndex((start) => start <= offset) + 1;
export const isShown = (mark) => !hidden.has(mark.type);
export const isOpen = (mark) => mark.state === "unreviewed";
export const fragments = (mark) => $$(`#text .m${mark.index}`);

/** The mark that stands for this one, or this span, after a reload. */
export function alike({ start, end, type }) {
  const same = marks.filter((mark) => mark.start === start && mark.end === end);
  return same.find((mark) => mark.type.toLowerCase() === type?.toLowerCase()) ?? same[0];
}

export function setState(mark, state) {
  for (const element of fragments(mark)) {
    element.classList.remove(mark.state);
    element.classList.add(state);
    if (element.title) element.title = state === "unreviewed" ? mark.type : `${mark.type}, ${state} in review`;
  }
  mark.state = state;
}

export function toggleKind(box) {
  hidden[box.checked ? "delete" : "add"](outline.kinds[box.id.slice(1)].type);
  showKinds();
}

function showKinds() {
  for (const [at, { type }] of outline.kinds.entries()) {
    $(`#k${at}`).checked = !hidden.has(type);
    for (const element of $$(`#text .k${at}`)) element.classList.toggle("off", hidden.has(type));
  }
}
