// Bringing in what jobs, other tabs and other people have changed, but never under a key that waits.
import { Problem } from "./api.js";
import { cursor, select } from "./cursor.js";
import { adopt, alike, changesIn, described, fetched, marks, outline } from "./marks.js";
import { guarded, say } from "./notices.js";
import { stored } from "./outbox.js";
import { inputs, isIdle, onIdle, showBusy } from "./queue.js";

/** How long a person takes to notice a change, and how long a pause ends a run of keys. */
const NOTICING_MILLISECONDS = 400;

let isRunning = false;
let isPointerDown = false;

/** Whether another's decision on the mark came too lately for the person to have seen it. */
export const hasJustChanged = (mark) => performance.now() < mark.changedAt + NOTICING_MILLISECONDS;

function bringIn(fresh, changes) {
  const was = cursor.mark;
  adopt(fresh);
  cursor.isBehind = false;
  cursor.mark = !was || marks.includes(was) ? was : alike(was) ?? null;
  if (cursor.mark && (cursor.mark !== was || changes.some((one) => one.was === was))) cursor.mark.changedAt = performance.now();
  select(cursor.words);
}

/**
 * Show the document as it is stored. Only for a command after which no key can be meant for a mark,
 * or that has made sure that the only change is its own.
 */
export async function refresh({ isOwnChange = false } = {}) {
  await stored();
  const fresh = await fetched();
  bringIn(fresh, changesIn(fresh));
  if (isOwnChange && cursor.mark) cursor.mark.changedAt = undefined;
}

/**
 * The document's state, for a request that reaches further than one mark.
 * Fails, and shows what has changed, if the person has not seen a change to a mark that `matters`.
 */
export async function seenState(what, matters = () => true) {
  await stored();
  const fresh = await fetched();
  const changes = changesIn(fresh);
  const unseen = changes.filter(({ was, now }) => matters(was ?? now));
  cursor.isBehind = true;
  if (!unseen.length) return fresh.outline.state;
  const meanwhile = described(unseen);
  bringIn(fresh, changes);
  throw new Problem(`${what}. Meanwhile: ${meanwhile}. Look again, and repeat it if it still holds.`);
}

const catchUp = guarded(async () => {
  const isFree = () => isIdle() && !isPointerDown;
  if (isRunning) return;
  (isRunning = true), showBusy(1);
  try {
    while (cursor.isBehind && isFree()) {
      const [count, fresh] = [inputs.count, await fetched()];
      const changes = changesIn(fresh);
      const pause = inputs.at + NOTICING_MILLISECONDS - performance.now();
      if (changes.length) await new Promise((resolve) => setTimeout(resolve, pause));
      if (count !== inputs.count || !isFree()) continue;
      if (changes.length) say(`Meanwhile: ${described(changes)}.`);
      bringIn(fresh, changes);
    }
  } finally {
    (isRunning = false), showBusy(-1);
  }
});

onIdle(catchUp);
// The text is not replaced under a drag, or between the two halves of a click.
addEventListener("pointerdown", () => (isPointerDown = true));
for (const type of ["pointerup", "pointercancel", "keydown", "change"]) {
  addEventListener(type, () => isPointerDown && ((isPointerDown = false), setTimeout(catchUp)));
}
addEventListener("focus", () => outline && ((cursor.isBehind = true), catchUp()));
