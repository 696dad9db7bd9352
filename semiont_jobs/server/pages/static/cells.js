// Deciding on a field's value. One decision may reject other candidates, so the page waits for the reply.
import { $, $$, Problem } from "./api.js";
import { refresh, seenState } from "./catching_up.js";
import { choose, cursor, draw, go, goOn, goToId } from "./cursor.js";
import { marks, outline } from "./marks.js";
import { say } from "./notices.js";
import { send } from "./outbox.js";
import { REVIEWS, newStep } from "./undoing.js";

const query = new URLSearchParams(location.search);

export const fieldNamed = (name) => outline.cells.find(({ field }) => field.toLowerCase() === name.toLowerCase())?.field;

/** Show a field's cell, at that annotation or else at its first candidate that stands. Selected words stay. */
export async function openCell(name, id) {
  const field = name && fieldNamed(name);
  if (name && !field) say(`No job has asked this document for ${name}.`);
  Object.assign(cursor, { field, mark: null, choices: null });
  draw();
  const buttons = $$("[data-field]:not([hidden]) [data-candidate]");
  const first = buttons.find((one) => one.dataset.candidate === id) ?? buttons.find((one) => !one.matches(".rejected"));
  if (first && !cursor.words) await goToId(first.dataset.candidate, Number(first.dataset.at));
}

async function store(field, decision) {
  const seen = await seenState(`Not saved for ${field}`);
  const reply = await send(REVIEWS, [], () => ({ ...decision, seen }), (answer, error) => {
    if (!error) return answer;
    if (error.body?.code !== "value-needed") throw new Problem(`Not saved: ${error.message}.`);
    cursor.choices = error.body.choices.map((value) => ({ field, decision: { ...decision, value } }));
  });
  if (!reply) return draw(), $("#readings button").focus();
  const [first] = reply.reviews;
  if (first.isNew) Object.assign(newStep(), { id: reply.id, isOfCell: true, changes: [] });
  await refresh({ isOwnChange: true });
  const mark = marks.find(({ id }) => id === (first.new ?? first.old).annotationId);
  await (mark ? go(mark) : choose(null));
  say(`Saved. ${$("#field").selectedOptions[0].textContent}`);
  // Whoever came from the table came for this cell.
  if (!query.has("field") && decision.annotationId && !decision.end) await goOn();
}

export function decideOnValue(mark, decision, everyMention) {
  return store(mark.type, { ...decision, annotationId: mark.id, everyMention });
}

export function useWords(field = cursor.field) {
  if (!(field && cursor.words)) return say("To give a field its value, choose the field and select words.");
  const { start, end } = cursor.words;
  cursor.field = field;
  // The empty value tells the field from an entity type of the same name.
  return store(field, { action: "add", start, end, type: field, value: "" });
}

export const takeChoice = ({ field, decision }) => store(field, decision);

export function sayNone() {
  if (!cursor.field) return say("Choose a field first.");
  return store(cursor.field, { action: "reject", type: cursor.field });
}
