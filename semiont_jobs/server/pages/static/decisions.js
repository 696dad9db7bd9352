// Deciding on the chosen mark or words. A decision shows at once, and is taken back if it is refused.
import { Problem, api, counted } from "./api.js";
import { reach } from "./corrections.js";
import { hasJustChanged, seenState } from "./catching_up.js";
import { decideOnValue, fieldNamed, useWords } from "./cells.js";
import { choose, cursor, draw, go, goOn } from "./cursor.js";
import { alike, find, keyOf, marks, outline, overlaps, quoted, revise } from "./marks.js";
import { complain, say } from "./notices.js";
import { send } from "./outbox.js";
import { run } from "./queue.js";
import { colourOf, listed } from "./types.js";
import { REVIEWS, copyOf, newStep } from "./undoing.js";

const STATES = { accept: "accepted", reject: "rejected", change: "changed", add: "added" };
const VERBS = { accept: "Accepted", reject: "Rejected", change: "Changed", add: "Added" };

/** The last reviews, known to the person, of spans and types that have no mark now. */
const vacated = new Map();

function fieldsAfter(mark, { action, start = mark.start, end = mark.end, type = mark.type }) {
  const state = action === "accept" && ["changed", "added"].includes(mark.state) ? mark.state : STATES[action];
  return { start, end, type, state, doubt: undefined, colour: type === mark.type ? mark.colour ?? colourOf(type) : colourOf(type) };
}

function bodyOf(mark, decision) {
  if (decision.action === "add") return { ...decision, after: mark.after ?? vacated.get(keyOf(decision)) ?? "" };
  if (!mark.id) throw new Problem("A job has taken this mark away meanwhile.");
  return { ...decision, annotationId: mark.id, after: mark.after };
}

function refuse(mark, number, { action, type }, reason) {
  const what = `${action} ${quoted(mark)}${type ? ` as ${type}` : ""}${number ? ` (mark ${number})` : ""}`;
  const Show = () => run(async () => {
    const shown = marks.includes(mark) ? mark : alike(mark);
    if (!shown) return say("There is no mark on those words now.");
    shown.changedAt = undefined;
    await go(shown);
  });
  complain(`Not saved: ${what}. ${reason[0].toUpperCase()}${reason.slice(1).replace(/\.$/, "")}.`, { Show });
  cursor.isBehind = true;
}

function decideOne(mark, decision, quote) {
  const number = marks.indexOf(mark) + 1;
  const [before, fields, step] = [number ? copyOf(mark) : null, fieldsAfter(mark, decision), newStep()];
  const refusals = (mark.refusals ??= 0);
  revise(mark, { ...fields, quote });
  const compose = () => {
    if (mark.refusals !== refusals) throw new Problem("The decision before it on this mark was refused.");
    return bodyOf(mark, decision);
  };
  send(REVIEWS, [before ?? fields, fields], compose, (reply, error) => {
    if (error) {
      if (mark.refusals === refusals) mark.refusals++, revise(mark, before);
      if (decision.action === "add" && error.status === 409) vacated.set(keyOf(decision), error.body.earlier?.id);
      if (!marks.includes(cursor.mark)) cursor.mark = null;
      refuse(mark, number, decision, error.message);
    } else if (!reply.reviews[0].isNew) {
      cursor.isBehind = true;
    } else {
      const [review] = reply.reviews;
      const was = before && { ...before, id: mark.id, after: mark.after, by: mark.by };
      Object.assign(step, { id: reply.id, changes: [{ was, now: fields }] });
      if (before && keyOf(before) !== keyOf(fields)) vacated.set(keyOf(before), review.id);
      Object.assign(mark, { id: review.new?.annotationId ?? mark.id, after: review.id, by: review.by });
      // The server lays out new spans and types, and says who stands behind a mark that had a review.
      cursor.isBehind ||= Boolean(outline.done || decision.type || decision.end || before.state !== "unreviewed");
    }
    draw();
  });
}

/** Which marks it reaches is for the server to say, so later keys wait for the reply. */
async function decideEvery(mark, decision, quote) {
  const [type, words] = [mark.type, quote.toLowerCase()];
  const what = `Not saved: ${decision.action} every mention of ${quoted(mark)}`;
  const seen = await seenState(what, (one) => (one.quote?.toLowerCase() ?? words) === words);
  const compose = () => ({ ...bodyOf(mark, decision), everyMention: true, seen });
  const { id, reviews } = await send(REVIEWS, [mark], compose, (reply, error) => {
    if (decision.action === "add" && error?.status === 409) vacated.set(keyOf(decision), error.body.earlier?.id);
    if (error) throw new Problem(`${what}: ${error.message}`);
    return reply;
  });
  const made = reviews.filter((review) => review.isNew);
  const changes = made.map((review) => {
    const known = find(review.old ?? review.new);
    const own = known ?? (keyOf(review.new ?? review.old) === keyOf(mark) ? mark : { ...(review.new ?? review.old), hasType: true });
    const [was, now] = [known ? copyOf(known) : null, fieldsAfter(own, { ...review.new, action: review.action })];
    revise(own, { ...now, id: (review.new ?? review.old).annotationId, after: review.id, by: review.by, quote: own.quote ?? quote });
    return { was, now };
  });
  if (made.length) Object.assign(newStep(), { id, changes });
  return () => say(`${VERBS[decision.action]} ${counted(made.length, "mention")} of ${quoted(mark)}.`, offer(mark, decision, type));
}

function offer({ quote: name, hasType }, { action, type: newType }, type) {
  const correct = (verb, body, said) => () => run(async () => {
    const { id, ...covered } = await api("POST", `/v1/entities/${verb}`, { name, type, ...body });
    Object.assign(newStep(), { id, isOfProject: true, changes: [] });
    cursor.isBehind = true;
    say(`“${name}” is ${said} in any document, later ones too. That covers ${reach(covered)} U undoes it.`);
  });
  if (hasType && action === "reject") return { "Reject it in all documents": correct("reject", {}, `no longer marked as ${type}`) };
  if (action === "change") return { "Change it in all documents": correct("retype", { newType }, `now marked as ${newType}, not ${type},`) };
  return {};
}

async function decide(mark, decision, quote = mark.quote) {
  const isEvery = cursor.isEvery && (decision.action === "add" || decision.start === undefined);
  cursor.isEvery = false;
  if (hasJustChanged(mark)) {
    refuse(mark, marks.indexOf(mark) + 1, decision, `${mark.by ?? "a job"} changed it just as you decided. Look again`);
    // The next key is meant for the next mark, as after any refusal. One of E's was meant to skip some.
    if (isEvery) throw new Problem("No other mention was decided either.");
    return decision.start === undefined ? goOn() : draw();
  }
  if (mark.isField && decision.action !== "add") return decideOnValue(mark, decision, isEvery);
  const tell = isEvery ? await decideEvery(mark, decision, quote ?? "") : decideOne(mark, decision, quote);
  choose(marks.includes(mark) ? mark : alike(mark));
  if (decision.start === undefined) await goOn();
  tell?.();
}

export function judge(action) {
  if (cursor.words) return say(`Words are selected. ${cursor.field ? "Press V to use them" : "Give them a type"}, or press Esc.`);
  return cursor.mark ? decide(cursor.mark, { action }) : say("No mark is chosen. Press N for the next.");
}

export function giveType(name) {
  const { mark, words } = cursor;
  const isType = outline.types.some(([own]) => own.toLowerCase() === name.toLowerCase());
  if (words && fieldNamed(name) && !isType) return useWords(fieldNamed(name));
  if (!words && !mark?.hasType) return mark ? say(`A ${mark.isField ? "field's value" : mark.type.toLowerCase()} has no type.`) : judge();
  const type = listed(name);
  if (!words) return decide(mark, mark.type === type ? { action: "accept" } : { action: "change", type });
  const { start, end } = words;
  return decide(find({ start, end, type }) ?? { ...words, type, hasType: true }, { action: "add", start, end, type });
}

export function respan() {
  const { mark, words } = cursor;
  if (!overlaps(mark, words)) return say("To move a mark's ends, choose it, and select words that overlap it.");
  return decide(mark, { action: "change", start: words.start, end: words.end }, words.quote);
}

/** End a dispute by deciding as one of its sides did. */
export function takeSide(mark, { state, type = mark.type, start = mark.start, end = mark.end, quote, value }) {
  if (!marks.includes(mark)) return say("There is no mark on those words now.");
  choose(mark);
  cursor.isEvery = false;
  if (state === "rejected") return decide(mark, { action: "reject" });
  const change = { ...(type !== mark.type && { type }), ...((start !== mark.start || end !== mark.end) && { start, end }) };
  if (value && (change.end || value !== mark.remark)) change.value = value;
  return decide(mark, { action: Object.keys(change).length ? "change" : "accept", ...change }, quote);
}
