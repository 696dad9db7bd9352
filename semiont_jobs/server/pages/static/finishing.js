// Finishing a document, reopening it, deleting it, and going on to another.
import { $, Problem, api, counted } from "./api.js";
import { refresh, seenState } from "./catching_up.js";
import { fetched, marks, outline } from "./marks.js";
import { say } from "./notices.js";
import { send, stored } from "./outbox.js";
import { REVIEWS, forget, newStep } from "./undoing.js";

export async function finish() {
  const seen = await seenState("Not finished");
  const count = (fits) => marks.filter(fits).length;
  const disputed = count((mark) => mark.doubt === "disputed");
  if (disputed) throw new Problem(`Not finished: decide the ${counted(disputed, "disputed mark")} first. N goes there.`);
  const conflicts = outline.cells.filter(({ status }) => status === "conflict").map(({ field }) => field);
  if (conflicts.length) throw new Problem(`Not finished: first choose the value of ${conflicts.join(", ")}.`);
  const [left, outdated] = [count((mark) => mark.state === "unreviewed"), count((mark) => mark.doubt === "outdated")];
  const but = outline.cells.some((cell) => cell.isOutranking) ? ", but rejects any that differ from a chosen value" : "";
  const effects = [
    left && `accepts ${counted(left, "mark")} that nobody has reviewed${but}`,
    outdated && `confirms ${counted(outdated, "decision")} made under an earlier definition`,
    marks.some((mark) => mark.by && mark.by !== outline.user) && "stores your agreement with the others' decisions",
  ].filter(Boolean);
  if (effects.length && !confirm(`Finishing ${effects.join(", and ")}.`)) return;
  await send(REVIEWS, [], () => ({ action: "done", seen }), (reply, error) => {
    if (error) throw new Problem(`Not finished: ${error.message}`);
    if (reply.reviews[0].isNew) Object.assign(newStep(), { id: reply.id, changes: [] });
  });
  await refresh();
  say(outline.done ? "This document is done." : "Finished, but new marks have come since.");
  if (!$("#onward").hidden) $("#onward a").focus();
}

export async function reopen() {
  const seen = await seenState("Not reopened");
  if (!outline.isOwnDone) return;
  await api("DELETE", `${REVIEWS}/${outline.done}?seen=${seen}`);
  forget(outline.done);
  await refresh();
  say(outline.done ? "Yours is undone, but somebody else has finished it too." : "Reopened.");
}

let isLeaving = false;
export const mayLeave = () => isLeaving;

/** Follow a link once every decision is stored. A refusal on the way has to be read first. */
export async function follow(link) {
  const shown = new Set($("#problems").children);
  await stored();
  if (!link) return say("There is no such document.");
  if ([...$("#problems").children].some((notice) => !shown.has(notice))) return;
  isLeaving = true;
  link.click();
  addEventListener("pageshow", () => (isLeaving = false), { once: true });
}

export async function remove() {
  await stored();
  const [address, { at }] = [REVIEWS.replace(/\/reviews$/, ""), (await fetched()).outline];
  const { documents, earlierVersions, reviews } = await api("GET", `${address}/deletion`);
  const others = documents.length - 1 + earlierVersions;
  const more = others ? ` Its earlier versions and the documents that came of it go too: ${others}.` : "";
  if (!confirm(`Delete “${$("h1").textContent}” for good, with ${counted(reviews, "review")}?${more}`)) return;
  await api("DELETE", `${address}?${new URLSearchParams({ seenAt: at })}`);
  await follow($("#following") ?? $(".brand"));
}
