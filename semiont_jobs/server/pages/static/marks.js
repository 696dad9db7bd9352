// The document's marks as the person has seen them, with their own decisions, stored or not yet.
// Every mark's place and state is known here. Its details come with the part that it is in.
import { $, $$, counted, rendered, swap } from "./api.js";

const hidden = new Set();

export let outline;
export let marks;

export const keyOf = ({ start, end, type }) => `${start} ${end} ${type.toLowerCase()}`;
export const overlaps = (one, other) => Boolean(one && other && one.start < other.end && other.start < one.end);
export const partAt = (offset) => outline.starts.findLastIndex((start) => start <= offset) + 1;
export const isHere = (mark) => mark.index in outline.details || partAt(mark.start) === outline.part;
export const isShown = (mark) => !hidden.has(mark.type);
export const isOpen = (mark) => mark.state === "unreviewed" || Boolean(mark.doubt);
export const isUnsure = (mark) => mark.state === "unreviewed" && mark.confidence != null;
export const fragments = (mark) => $$(`#text .m${mark.index}`);
export const quoted = (mark) => (mark.quote ? `“${mark.quote.slice(0, 80)}”` : `a mark in part ${partAt(mark.start)}`);

/** The mark with this span and type. Of several notes on one span, the id tells which. */
export function find(place) {
  const same = marks.filter((mark) => mark.start === place.start && keyOf(mark) === keyOf(place));
  return same.find((mark) => mark.id === place.id) ?? same[0];
}

/** That mark, or else any on its span. */
export function alike(place) {
  return (place.type && find(place)) || marks.find((mark) => mark.start === place.start && mark.end === place.end);
}

export function parse(page) {
  const own = JSON.parse($("#outline", page).textContent);
  const listed = own.marks.map(([start, end, kind, state, doubt], index) => (
    { index, start, end, ...own.kinds[kind], state: own.states[state], doubt: own.doubts[doubt], confidence: own.confidences[index], ...own.details[index] }
  ));
  return { page, outline: own, marks: listed };
}

/** A part, counted from 1, as it is stored now. */
export const fetched = async (part = outline.part) => parse(await rendered(`${location.pathname}?part=${part}`));

/** Each of our marks with its stored self. Either is missing if the mark is new, or gone. */
function paired(fresh) {
  const left = new Map();
  for (const mark of marks) left.set(keyOf(mark), [...(left.get(keyOf(mark)) ?? []), mark]);
  const pairs = fresh.marks.map((now) => {
    const same = left.get(keyOf(now)) ?? [];
    return { was: same.splice(Math.max(same.findIndex((mark) => mark.id === now.id), 0), 1)[0], now };
  });
  return [...pairs, ...[...left.values()].flat().map((was) => ({ was }))];
}

function differs({ was, now }) {
  if (!was || !now || was.state !== now.state || was.doubt !== now.doubt) return true;
  return Boolean(was.id && now.id) && (was.after !== now.after || (!was.hasType && was.id !== now.id));
}

/** What others have changed, and the person has not seen. */
export const changesIn = (fresh) => paired(fresh).filter(differs);

export function described(changes) {
  const said = changes.filter(({ was, now }) => was && now && now.state !== "unreviewed" || (!was && now.by)).map(({ now }) => (
    now.doubt === "disputed" ? `${quoted(now)} is disputed` : `${now.by ?? "somebody"} has ${now.state} ${quoted(now)}`
  ));
  const count = (fits, words) => changes.some(fits) && `${counted(changes.filter(fits).length, "mark")} ${words}`;
  return [
    ...said.slice(0, 3),
    said.length > 3 && `${counted(said.length - 3, "more mark")} decided`,
    count(({ was, now }) => !was && !now.by, "new"),
    count(({ was, now }) => was && now?.state === "unreviewed", "open again"),
    count(({ now }) => !now, "gone"),
  ].filter(Boolean).join("; ");
}

function display({ page, outline: own }) {
  if (page !== document) {
    // A picture that stays does not flicker.
    for (const [at, figure] of own.part === outline.part ? $$("figure").entries() : []) {
      const fresh = $$("figure", page)[at];
      if (fresh) $("image", fresh).replaceWith($("image", figure)), ($("details", fresh).open = $("details", figure).open);
    }
    swap(page, "bar", "sheet", "warnings", "cells");
    const kept = [...new URLSearchParams(location.search)].filter(([name]) => ["field", "show", "order"].includes(name));
    history.replaceState(null, "", `?${new URLSearchParams([["part", own.part], ...kept])}`);
  }
  outline = own;
  for (const [at, { type }] of outline.kinds.entries()) $(`#k${at}`).checked = !hidden.has(type);
}

/** Show the document as it is stored. A mark that stays is the same object as before. */
export function adopt(fresh) {
  const pairs = marks ? paired(fresh).filter(({ now }) => now) : fresh.marks.map((now) => ({ now }));
  const noDetails = { id: undefined, after: undefined, by: undefined, sides: undefined };
  marks = pairs.map(({ was, now }) => (was ? Object.assign(was, now.id || differs({ was, now }) ? noDetails : {}, now) : now));
  display(fresh);
  for (const mark of marks) if ((mark.doubt || !isShown(mark)) && isHere(mark)) paint(mark);
}

/** Show another part, but keep the marks as they are: keys that wait were meant for those. */
export function turn(fresh) {
  const pairs = paired(fresh).filter(({ was }) => was);
  display(fresh);
  for (const { was, now } of pairs) {
    const isSame = !differs({ was, now });
    was.index = now?.index;
    if (now?.id && !was.id) Object.assign(was, now, isSame ? {} : { state: was.state, doubt: was.doubt, after: "" });
    if (now?.id && (!isSame || was.doubt || !isShown(was))) paint(was);
  }
}

function paint(mark) {
  for (const element of fragments(mark)) {
    element.classList.remove(...outline.states, "disputed", "outdated", ...[...element.classList].filter((one) => /^c\d+$/.test(one)));
    element.classList.add(mark.state, `c${mark.colour}`, mark.doubt ?? mark.state);
    element.classList.toggle("off", !isShown(mark));
    if (element.title) element.title = mark.state === "unreviewed" ? mark.type : `${mark.type}, ${mark.state} in review`;
  }
}

/** Give a mark these fields, and list it if it is new. With none, it is taken out. */
export function revise(mark, fields) {
  if (fields) paint(Object.assign(mark, fields));
  const at = marks.indexOf(mark);
  if (at >= 0) marks.splice(at, 1);
  if (!fields) return;
  const place = marks.findLastIndex((one) => (one.start - mark.start || one.end - mark.end) < 0) + 1;
  const isInPlace = at >= place && marks.slice(place, at).every((one) => one.start === mark.start && one.end === mark.end);
  marks.splice(isInPlace ? at : place, 0, mark);
}

export function showType(type, isOn) {
  hidden[isOn ? "delete" : "add"](type);
  for (const mark of marks) if (mark.type === type && isHere(mark)) paint(mark);
}
