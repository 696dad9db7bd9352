// Undoing this tab's decisions by key, and anybody's from the history.
import { $, Problem, actingAs, api, rendered, swap } from "./api.js";
import { refresh, seenState } from "./catching_up.js";
import { choose, cursor, go } from "./cursor.js";
import { find, marks, overlaps, revise } from "./marks.js";
import { say } from "./notices.js";
import { stored } from "./outbox.js";

export const REVIEWS = `/v1/resources/${location.pathname.split("/")[2]}/reviews`;
const MAX_STEPS = 500;
const NAME = `past ${actingAs} ${REVIEWS}`;

// A duplicated tab is given a copy of the storage, so the steps are there only while no page holds them.
let past = JSON.parse(sessionStorage[NAME] ?? "[]");
sessionStorage.removeItem(NAME);
addEventListener("pagehide", () => {
  const withoutWords = (name, value) => (name === "quote" ? undefined : value);
  sessionStorage[NAME] = JSON.stringify(past.filter((step) => step.id).slice(-MAX_STEPS), withoutWords);
});

/** What a decision may change of a mark. */
export const copyOf = ({ start, end, type, colour, state, doubt, id, after, by, quote }) => (
  { start, end, type, colour, state, doubt, id, after, by, quote }
);

/** A place among the steps, in the order of the keys. It is given an `id` and `changes` once it is stored. */
export const newStep = () => (past.push({}), past.at(-1));

export async function undo() {
  await stored();
  past = past.filter((step) => step.id);
  const step = past.at(-1);
  if (!step) return say("This tab has nothing to undo. The history has every decision.");
  const seen = await seenState("Not undone", (mark) => step.isOfCell || step.changes.some(({ now }) => overlaps(mark, now)));
  try {
    await api("DELETE", step.isOfProject ? `/v1/reviews/${step.id}` : `${REVIEWS}/${step.id}?seen=${seen}`);
  } catch (error) {
    // What the server refuses for good must not block the steps before it.
    if (error.status === 404 || (error.body.earlier && error.body.code !== "changed")) past.pop();
    throw new Problem(`Not undone: ${error.message}`);
  }
  past.pop();
  const restored = step.changes.map(({ was, now }) => {
    const mark = find(now);
    if (mark) revise(mark, was && { doubt: undefined, ...was });
    return was && mark;
  });
  if (!step.changes.length) await refresh({ isOwnChange: step.isOfCell });
  if (restored[0]) await go(restored[0]);
  else choose(marks.includes(cursor.mark) ? cursor.mark : null);
  say("Undone.");
}

export function forget(reviewId) {
  past = past.filter((step) => step.id !== reviewId);
}

export async function showHistory(query = "") {
  await stored();
  swap(await rendered(`${location.pathname}/history${query}`), "past");
  if (!$("#history").open) $("#history").showModal();
  if (!$("#history").contains(document.activeElement)) $("#history button").focus();
}

export async function undoFromHistory(reviewId, seen) {
  let said = "Undone.";
  try {
    await api("DELETE", `${REVIEWS}/${reviewId}?seen=${seen}`);
    forget(reviewId);
  } catch (error) {
    said = `Not undone: ${error.message}`;
  }
  // A notice would lie behind the dialog.
  $("#outcome").textContent = said;
  await showHistory(`?page=${$("#past").dataset.page}`);
  await refresh();
}
