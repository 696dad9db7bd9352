// Which mark or words are chosen, and moving to others.
import { counted } from "./api.js";
import { changesIn, fetched, fragments, isHere, isOpen, isShown, isUnsure, marks, outline, partAt, turn } from "./marks.js";
import { say } from "./notices.js";
import { stored } from "./outbox.js";
import { reveal, show } from "./panel.js";
import { run } from "./queue.js";
import { light } from "./selection.js";

/**
 * `from` is where the search for the next mark starts while none is chosen. `field` names the cell that is shown,
 * and `choices` are the decisions among which the person has to choose for it. `offered` has the marks so far
 * while they come least sure first, and is null in reading order.
 */
export const cursor = { mark: null, words: null, isEvery: false, from: 0, field: null, choices: null, offered: null, isBehind: false };

export const draw = () => show(cursor);

export function choose(mark) {
  Object.assign(cursor, { mark: mark ?? null, from: mark?.start ?? cursor.from });
  if (mark) cursor.field = mark.isField ? mark.type : null;
  select(null);
}

export function select(words) {
  if (!words || words !== cursor.words) cursor.choices = null;
  cursor.words = words;
  light(words);
  draw();
}

async function open(part) {
  await stored();
  const fresh = await fetched(part);
  cursor.isBehind ||= changesIn(fresh).length > 0;
  turn(fresh);
}

export async function go(mark) {
  if (!isHere(mark)) await open(partAt(mark.start));
  choose(mark);
  reveal(fragments(mark)[0]);
}

/** Go to the annotation that starts at this offset. Only the marks of the open part have ids. */
export async function goToId(id, start) {
  inReadingOrder();
  if (partAt(start) !== outline.part) await open(partAt(start));
  const mark = marks.find((one) => one.id === id);
  return mark ? go(mark) : say("There is no mark on those words now.");
}

export async function turnTo(part) {
  inReadingOrder();
  await open(part);
  cursor.from = outline.starts[outline.part - 1];
  // Whoever turns the pages with a cell open is looking for its words.
  choose(cursor.field ? null : marks.find((mark) => isHere(mark) && isShown(mark)));
  scrollTo(0, 0);
}

/** The nearest mark that is shown and fits, in this direction. */
function beyond(step, fits = () => true) {
  const from = cursor.mark ? marks.indexOf(cursor.mark) : marks.findLastIndex((mark) => mark.start < cursor.from) + (step < 0);
  for (let at = from + step; marks[at]; at += step) if (isShown(marks[at]) && fits(marks[at])) return marks[at];
}

export function move(step) {
  inReadingOrder();
  return beyond(step) ? go(beyond(step)) : say(`There is no ${step > 0 ? "later" : "earlier"} mark.`);
}

export function inReadingOrder() {
  if (cursor.offered) (cursor.offered = null), draw();
}

/** Go to the least sure unreviewed mark. Those that were passed over come again after the rest. */
export function goToUnsure() {
  const left = marks.filter((one) => isShown(one) && isUnsure(one));
  if (!left.length) return goToOpen();
  if (!cursor.offered || left.every((one) => cursor.offered.has(one))) cursor.offered = new Set();
  const mark = left.filter((one) => !cursor.offered.has(one)).reduce((least, one) => (one.confidence < least.confidence ? one : least));
  cursor.offered.add(mark);
  return go(mark);
}

export function goToOpen() {
  inReadingOrder();
  const mark = beyond(1, isOpen) ?? marks.find((one) => isShown(one) && isOpen(one));
  return mark ? go(mark) : say(marks.some(isOpen) ? "Only marks of hidden types are left." : "Every mark is reviewed.");
}

export function goOn() {
  if (cursor.offered && marks.some((one) => isShown(one) && isUnsure(one))) return goToUnsure();
  cursor.offered = null;
  const next = beyond(1, isOpen);
  if (next) return go(next);
  draw();
  const left = marks.filter(isOpen).length;
  if (left) say(`That was the last. ${counted(left, "mark")} left elsewhere.`, { "Go there": () => run(goToOpen) });
  else if (!outline.done) say("Every mark is reviewed. Finish the document, or download it.");
}
