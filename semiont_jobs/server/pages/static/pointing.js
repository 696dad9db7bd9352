// Choosing marks and words by mouse or finger. What was pointed at is noted at once, and chosen in its turn.
import { choose, cursor, draw, inReadingOrder, select } from "./cursor.js";
import { alike, isHere, isShown, marks, overlaps } from "./marks.js";
import { run, runQuietly } from "./queue.js";
import { between, light, selectedText, spanOf } from "./selection.js";

/** Whoever points at a mark is reading there, so a decision goes on to the next in the text. */
const pick = (mark) => (inReadingOrder(), choose(mark));

/** Take over the browser's selection before a command, so that no later command sees it again. */
export function takeSelection() {
  const words = selectedText();
  if (!words) return;
  getSelection().removeAllRanges();
  runQuietly(() => select(words));
}

// A selection stays ours when the browser drops it, as a phone does at a tap on a button.
document.addEventListener("selectionchange", () => {
  const words = selectedText();
  if (words) runQuietly(() => (Object.assign(cursor, { words, choices: null }), light(null), draw()));
});

// On a picture, a drag selects words. So do two taps, or a click and a click with Shift.
let pressed = null;
let beganOnWord = false;
const wordOf = (event) => event.target.closest?.(".word") && spanOf(event.target);

addEventListener("click", ({ target }) => {
  if (!target.closest("#text") || target.closest("summary") || beganOnWord || !getSelection().isCollapsed) return;
  const index = /\bm(\d+)/.exec(target.closest("mark:not(.off)")?.className)?.[1];
  const mark = index && marks.find((one) => one.index === Number(index));
  run(() => (index ? pick(mark && (marks.includes(mark) ? mark : alike(mark))) : select(null)));
});
addEventListener("pointerdown", (event) => {
  pressed = event.button ? null : wordOf(event);
  beganOnWord = Boolean(pressed);
});
addEventListener("pointerover", (event) => {
  const words = pressed && event.buttons && wordOf(event) && between(pressed, wordOf(event));
  if (words) runQuietly(() => select(words));
});
addEventListener("pointercancel", () => (pressed = null));
addEventListener("pointerup", (event) => {
  const [first, word] = [pressed, wordOf(event)];
  pressed = null;
  if (!word || first?.start !== word.start) return;
  run(() => {
    if (cursor.words && (event.shiftKey || event.pointerType === "touch")) return select(between(cursor.words, word));
    const under = marks.filter((mark) => isHere(mark) && isShown(mark) && overlaps(mark, word));
    // Each click goes on to the next mark on the word, and then to the word itself.
    const mark = under[cursor.words ? 0 : under.indexOf(cursor.mark) + 1];
    return mark ? pick(mark) : select(between(word, word));
  });
});
